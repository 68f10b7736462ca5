import { xmlLanguage } from "@codemirror/lang-xml";
import { parse as parseJson, printParseErrorCode, type ParseError } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { parseAllDocuments } from "yaml";

import type { Text } from "../text";

export interface Problem {
  /** An offset into the text. */
  at: number;
  message: string;
}

type Check = (text: string, t: Text["syntax"]) => Problem | undefined;

const checkJson: Check = (text, t) => {
  const errors: ParseError[] = [];
  parseJson(text, errors, { disallowComments: true });
  const [first] = errors;
  return first && { at: first.offset, message: t.json(printParseErrorCode(first.error)) };
};

const checkYaml: Check = (text) => {
  const [first] = parseAllDocuments(text, { prettyErrors: false }).flatMap((document) => document.errors);
  return first && { at: first.pos[0], message: first.message };
};

const checkToml: Check = (text) => {
  try {
    parseToml(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const linesBefore = text.split("\n").slice(0, error.line - 1);
    const at = linesBefore.reduce((sum, line) => sum + line.length + 1, error.column - 1);
    return { at, message: error.message.split("\n")[0]! };
  }
};

const checkXml: Check = (text, t) => {
  const node = xmlLanguage.parser.parse(text).cursor();
  do {
    if (node.name === "MismatchedCloseTag" || node.name === "MissingCloseTag")
      return { at: node.from, message: t.xmlTag };
    if (node.type.isError || node.name === "InvalidEntity") return { at: node.from, message: t.xml };
  } while (node.next());
};

// Java refuses only a malformed \u escape, but of two values for one key it silently drops the first.
const checkProperties: Check = (text, t) => {
  const keys = new Set<string>();
  for (const { 0: entry, index } of text.matchAll(/^[ \t\f]*(?:[#!][^\n]*|(?:\\[^]|[^\\\n])+)/gm)) {
    // Spring Boot starts another document at such a comment.
    if (/^[#!]---\s*$/.test(entry)) keys.clear();
    if (/^\s*([#!]|$)/.test(entry)) continue;
    for (const escape of entry.matchAll(/\\(?:u[\da-fA-F]{4}|[^])/g)) {
      if (escape[0] === "\\u") return { at: index + escape.index, message: t.escape };
    }
    const key = /^(?:\\[^]|[^\\=:\s])*/.exec(entry.trimStart())![0];
    if (keys.has(key)) return { at: index, message: t.repeatedKey(key) };
    keys.add(key);
  }
};

const CHECKS: Record<string, Check> = {
  json: checkJson,
  yaml: checkYaml,
  toml: checkToml,
  xml: checkXml,
  properties: checkProperties,
};

export const hasSyntax = (type: string) => type in CHECKS;

/** The check runs at each pause in typing, and on more than this it would be felt. */
export const isTooLongToCheck = (content: string) => content.length > 200_000;

function run(check: Check | undefined, text: string, t: Text["syntax"]) {
  try {
    return check?.(text, t);
  } catch (error) {
    if (error instanceof RangeError) return { at: 0, message: t.tooDeep };
    throw error;
  }
}

/** The first thing that is wrong with `content`. Offsets count a line break as one character, as the editor does. */
export function findProblem(type: string, content: string, t: Text): (Problem & { line: number }) | undefined {
  if (isTooLongToCheck(content) || !content.trim()) return undefined;
  const text = content.replace(/\r\n?/g, "\n");
  const start = text.startsWith("\uFEFF") ? 1 : 0;
  const problem = run(CHECKS[type], text.slice(start), t.syntax);
  if (!problem) return undefined;
  const at = Math.min(start + problem.at, text.length);
  return { at, message: problem.message, line: text.slice(0, at).split("\n").length };
}
