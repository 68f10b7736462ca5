import { createSavedStore, useStore } from "../lib/store";
import { en } from "./en";
import { zh } from "./zh";

export type Text = typeof en;
export type Language = "en" | "zh-CN";

export const language = createSavedStore<Language>("language", navigator.language.startsWith("zh") ? "zh-CN" : "en");

export const useText = (): Text => (useStore(language) === "zh-CN" ? zh : en);
