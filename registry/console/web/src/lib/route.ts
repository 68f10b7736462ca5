// All that says where the user is stands after the `#` of the address, so that any view can be linked to.

import { createStore, useStore } from "./store";

export type Params = Record<string, string | number | undefined>;

export const DEFAULT_NAMESPACE = "public";
export const DEFAULT_GROUP = "DEFAULT_GROUP";

const hash = createStore(location.hash);
addEventListener("hashchange", () => hash.set(location.hash));

function parse(text: string) {
  const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(text) ?? [];
  return { path: path || "services", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Leaves out the parameters that are empty. */
export function href(path: string, params: Params = {}) {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `#/${path}${query && "?"}${query}`;
}

export function navigate(target: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  hash.set(location.hash);
}

/** Changes some parameters of the present view, with no new step for the Back button. */
export function refine(changes: Params) {
  const { path, params } = parse(hash.get());
  navigate(href(path, { ...params, ...changes }), { replace: true });
}

export function useRoute() {
  const { path, params } = parse(useStore(hash));
  return { path, params, ns: params.ns || DEFAULT_NAMESPACE };
}

export const PAGE_SIZES = [20, 50, 100];

/** The search and the page of a list, as the API names them. */
export function useListParams() {
  const { q = "", page, size } = useRoute().params;
  return {
    search: q,
    pageNo: /^[1-9]\d{0,8}$/.test(page ?? "") ? Number(page) : 1,
    pageSize: PAGE_SIZES.find((known) => known === Number(size)) ?? 20,
  };
}
