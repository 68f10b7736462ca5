import type { ReactNode } from "react";

import { ApiError } from "../api/http";
import type { Loaded } from "../api/useApi";
import { useText } from "../text";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

const ICONS = { ok: "ok", info: "info", warn: "warning", bad: "warning" } as const;

export const Notice = ({
  tone,
  icon,
  children,
}: {
  tone: keyof typeof ICONS;
  icon?: IconName;
  children: ReactNode;
}) => (
  <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
    <Icon name={icon ?? ICONS[tone]} />
    <div>{children}</div>
  </div>
);

/** Stands where there is nothing to show, and says what to do about it. */
export const Empty = (props: { icon?: IconName; title: string; hint: string; children?: ReactNode }) => (
  <div className="empty">
    <Icon name={props.icon ?? "empty"} />
    <h2>{props.title}</h2>
    <p>{props.hint}</p>
    {props.children}
  </div>
);

/** The server's own words, and what to do next if they do not say. */
export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const t = useText();
  const status = error instanceof ApiError ? error.status : undefined;
  const advice = status === 403 ? t.errors.denied : status && status >= 500 ? t.errors.server : undefined;
  return (
    <Notice tone="bad">
      <p>{status === 0 ? t.errors.unreachable : error.message}</p>
      {advice && <p>{advice}</p>}
      {retry && <Button onClick={retry}>{t.common.retry}</Button>}
    </Notice>
  );
}

/** Shows what has been loaded, and until then that it is loading or why it could not be. */
export function Await<Data>({ loaded, children }: { loaded: Loaded<Data>; children: (data: Data) => ReactNode }) {
  const t = useText();
  const { data, error, mutate } = loaded;
  return (
    <>
      {error && <Failure error={error} retry={() => void mutate()} />}
      {data !== undefined && children(data)}
      {data === undefined && !error && <div className="loading">{t.common.loading}</div>}
    </>
  );
}
