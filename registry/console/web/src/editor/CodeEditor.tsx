import { linter, lintGutter } from "@codemirror/lint";
import { Annotation, EditorState, StateEffect } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter } from "@codemirror/view";
import { useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";

import { useText } from "../text";
import { Status } from "../ui/Badge";
import { basics, lineBreakOf, styleNonce, textOf } from "./setup";
import { findProblem, hasSyntax, isTooLongToCheck } from "./syntax";

const CHECK_DELAY_MILLIS = 300;
const fromOutside = Annotation.define<true>();

interface Props {
  value: string;
  type: string;
  readOnly?: boolean;
  onChange: (value: string) => void;
}

export function CodeEditor({ value, type, readOnly = false, onChange }: Props) {
  const t = useText();
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const [verdict, setVerdict] = useState<{ problem?: ReturnType<typeof findProblem> }>();
  const lineBreak = useRef("\n");
  const report = useEffectEvent((state: EditorState) => onChange(textOf(state, lineBreak.current)));

  useLayoutEffect(() => {
    const created = (view.current = new EditorView({ parent: host.current!, extensions: styleNonce }));
    return () => created.destroy();
  }, []);

  useLayoutEffect(() => {
    const { state } = view.current!;
    if (state.toText(value).eq(state.doc)) return;
    lineBreak.current = lineBreakOf(value);
    const changes = { from: 0, to: state.doc.length, insert: value };
    view.current!.dispatch({ changes, annotations: fromOutside.of(true) });
  }, [value]);

  useEffect(() => {
    const check = ({ state }: EditorView) => {
      const problem = findProblem(type, state.doc.toString(), t);
      setVerdict({ problem });
      if (!problem) return [];
      return [
        { from: problem.at, to: state.doc.lineAt(problem.at).to, severity: "error" as const, message: problem.message },
      ];
    };
    const extensions = [
      basics(type, t.config.content, t),
      highlightActiveLineGutter(),
      linter(check, { delay: CHECK_DELAY_MILLIS }),
      lintGutter(),
      EditorState.readOnly.of(readOnly),
      EditorView.updateListener.of(({ transactions, state }) => {
        if (transactions.some((step) => step.docChanged && !step.annotation(fromOutside))) report(state);
      }),
    ];
    view.current!.dispatch({ effects: StateEffect.reconfigure.of(extensions) });
  }, [type, readOnly, t]);

  const problem = verdict?.problem;
  return (
    <div className="editor">
      <div ref={host} />
      <footer aria-live="polite">
        {problem ? (
          <Status tone="bad">{t.syntax.at(problem.line, problem.message)}</Status>
        ) : (
          verdict &&
          hasSyntax(type) &&
          value.trim() &&
          (isTooLongToCheck(value) ? t.syntax.tooLong : <Status tone="ok">{t.syntax.fine}</Status>)
        )}
      </footer>
    </div>
  );
}
