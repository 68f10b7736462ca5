import { useSyncExternalStore } from "react";

/** A value that lives outside the component tree. */
export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener());
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** A store that outlasts the page and is shared by the browser's tabs. */
export function createSavedStore<T>(name: string, fallback: T): Store<T> {
  const key = `knacos.${name}`;
  const read = () => (JSON.parse(localStorage.getItem(key) ?? "null") as T | null) ?? fallback;
  const store = createStore(read());
  addEventListener("storage", (event) => {
    if (event.key === key) store.set(read());
  });
  return {
    ...store,
    set(value) {
      localStorage.setItem(key, JSON.stringify(value));
      store.set(value);
    },
  };
}

export const useStore = <T>(store: Store<T>) => useSyncExternalStore(store.subscribe, store.get);
