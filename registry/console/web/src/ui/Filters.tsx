import { useEffect, useState } from "react";

import { formatCount } from "../lib/format";
import { refine, useRoute } from "../lib/route";
import { useText } from "../text";
import type { Tone } from "./Badge";
import { Icon } from "./Icon";

const TYPING_PAUSE_MILLIS = 200;

/** Keeps its text in the address, as the parameter `name`. */
export function SearchBox({ label, name = "q" }: { label: string; name?: string }) {
  const applied = useRoute().params[name] ?? "";
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      refine({ [name]: typed, page: "" });
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, TYPING_PAUSE_MILLIS);
    return () => clearTimeout(timer);
  }, [name, typed]);
  return (
    <div className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        value={typed ?? applied}
        onChange={(event) => setTyped(event.target.value)}
      />
    </div>
  );
}

export function useStateFilter<State extends string>(states: readonly State[]) {
  const { state } = useRoute().params;
  return states.find((known) => known === state);
}

/** Counts for each state, which also filter the list. */
export function StateFilter<State extends string>(props: {
  states: readonly State[];
  counts?: Record<State, number>;
  labels: Record<State, string>;
  tones: Record<State, Tone>;
}) {
  const t = useText();
  const { states, counts, labels, tones } = props;
  const chosen = useStateFilter(states);
  const total = counts && states.reduce((sum, state) => sum + counts[state], 0);
  const tile = (state: State | undefined, count: number | undefined) => (
    <button
      key={state ?? ""}
      className="tile"
      aria-pressed={state === chosen}
      onClick={() => refine({ state, page: "" })}
    >
      <span className={state && `status ${tones[state]}`}>{state ? labels[state] : t.common.all}</span>{" "}
      <strong>{count === undefined ? "–" : formatCount(count)}</strong>
    </button>
  );
  return (
    <div className="tiles">{[tile(undefined, total), ...states.map((state) => tile(state, counts?.[state]))]}</div>
  );
}
