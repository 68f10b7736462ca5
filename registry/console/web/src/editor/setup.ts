import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { xmlLanguage } from "@codemirror/lang-xml";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { properties } from "@codemirror/legacy-modes/mode/properties";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

import type { Text } from "../text";

const LANGUAGES: Record<string, Extension> = {
  yaml: yaml(),
  properties: StreamLanguage.define(properties),
  json: json(),
  xml: xmlLanguage,
  toml: StreamLanguage.define(toml),
  html: xmlLanguage,
  text: [],
};

export const CONFIG_TYPES = Object.keys(LANGUAGES);

export function typeFromName(dataId: string) {
  const extension = dataId.toLowerCase().split(".").slice(1).at(-1) ?? "";
  return extension === "yml" ? "yaml" : CONFIG_TYPES.find((type) => type === extension);
}

/** Gets CodeMirror's style sheet past the content security policy. A view needs it from the moment that it is made. */
export const styleNonce = EditorView.cspNonce.of(document.getElementById("styles")?.nonce ?? "");

// Left to itself, Chromium carries the colour of replaced text over in a style attribute, which the policy refuses.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || data === null || state.selection.main.empty || state.readOnly) return false;
    view.dispatch(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** What every editor has. Tab is left to the browser, so that the keyboard is never trapped. */
export const basics = (type: string, label: string, t: Text): Extension => [
  styleNonce,
  typingOverSelection,
  EditorView.contentAttributes.of({ "aria-label": label }),
  EditorState.phrases.of(t.editorPhrases),
  lineNumbers(),
  highlightSpecialChars(),
  bracketMatching(),
  history(),
  search({ top: true }),
  syntaxHighlighting(classHighlighter),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  LANGUAGES[type] ?? [],
];

export const lineBreakOf = (content: string) => (content.includes("\r\n") ? "\r\n" : "\n");

export const textOf = (state: EditorState, lineBreak: string) => state.doc.sliceString(0, undefined, lineBreak);
