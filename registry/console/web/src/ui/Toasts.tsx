import { createStore, useStore } from "../lib/store";
import { Icon } from "./Icon";

const SHOWN_MILLIS = 4000;
const message = createStore("");
let timer: number | undefined;

/** Confirms that something was done. Failures stay where they happened instead. */
export function toast(text: string) {
  message.set(text);
  clearTimeout(timer);
  timer = setTimeout(() => message.set(""), SHOWN_MILLIS);
}

export function Toasts() {
  const text = useStore(message);
  return (
    <div role="status">
      {text && (
        <div className="toast">
          <Icon name="ok" />
          {text}
        </div>
      )}
    </div>
  );
}
