import { createSavedStore, useStore } from "../lib/store";
import { language, useText, type Language } from "../text";
import { Select } from "../ui/Field";

const theme = createSavedStore("theme", "system");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const root = document.documentElement;
  root.dataset.theme = theme.get() !== "system" ? theme.get() : systemIsDark.matches ? "dark" : "light";
  root.lang = language.get();
}
apply();
theme.subscribe(apply);
language.subscribe(apply);
systemIsDark.addEventListener("change", apply);

export function Preferences() {
  const t = useText();
  return (
    <div className="preferences">
      <Select
        aria-label={t.shell.language}
        value={useStore(language)}
        options={Object.entries({ en: "English", "zh-CN": "简体中文" } satisfies Record<Language, string>)}
        onChange={(event) => language.set(event.target.value as Language)}
      />
      <Select
        aria-label={t.shell.theme}
        value={useStore(theme)}
        options={Object.entries(t.shell.themes)}
        onChange={(event) => theme.set(event.target.value)}
      />
    </div>
  );
}
