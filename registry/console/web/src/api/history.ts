import { useListParams } from "../lib/route";
import { readConfig, type ConfigKey, type Fields } from "./configs";
import { call, type Page } from "./http";
import { useApi, useLoaded } from "./useApi";

export interface Change {
  id: string;
  opType: "I" | "U" | "D";
  grayName: string;
  srcUser: string | null;
  srcIp: string;
  modifyTime: number;
}

/** As in Nacos, an insert holds the version that it made, and the others the one that they replaced. */
type StoredChange = Change & Pick<Fields, "content" | "type" | "appName" | "encryptedDataKey"> & { extInfo: string };

export interface ChangeDetail extends Change {
  before: string;
  after: string;
  /** The version that the change holds, to publish again. */
  held: Fields;
}

const LIST = "v3/admin/cs/history/list";
const LARGEST_PAGE = 500;

export const useHistory = (key: ConfigKey) => useApi<Page<Change>>(LIST, { ...key, ...useListParams() });

const readChange = (key: ConfigKey, nid: string) => call<StoredChange>("GET", "v3/admin/cs/history", { ...key, nid });

async function changeAfter(key: ConfigKey, change: Change) {
  let later: Change | undefined;
  for (let pageNo = 1; ; pageNo++) {
    const { pageItems } = await call<Page<Change>>("GET", LIST, { ...key, pageNo, pageSize: LARGEST_PAGE });
    for (const item of pageItems) {
      if (item.id === change.id) return later;
      if (item.grayName === change.grayName) later = item;
    }
    if (pageItems.length < LARGEST_PAGE) return later;
  }
}

/** What an update left is held by the next change or, if there is none, is still in place. */
async function resultOfUpdate(key: ConfigKey, change: Change) {
  // Read first, so that a publish between the two reads shows up as the next change.
  const { formal, beta } = await readConfig(key);
  const next = await changeAfter(key, change);
  if (next) return (await readChange(key, next.id)).content;
  if (!change.grayName.startsWith("tag_")) return (change.grayName ? beta : formal)?.content ?? "";
  const { namespaceId, groupName: group, dataId } = key;
  return call<string>("GET", "v2/cs/config", { namespaceId, group, dataId, tag: change.grayName.slice("tag_".length) });
}

async function describeChange(key: ConfigKey, id: string): Promise<ChangeDetail> {
  const change = await readChange(key, id);
  const { content, opType } = change;
  const extra = JSON.parse(change.extInfo) as { c_desc?: string; config_tags?: string };
  return {
    ...change,
    before: opType === "I" ? "" : content,
    after: opType === "I" ? content : opType === "D" ? "" : await resultOfUpdate(key, change),
    held: { ...change, desc: extra.c_desc ?? "", configTags: extra.config_tags ?? "" },
  };
}

export const useChange = (key: ConfigKey, id: string) =>
  useLoaded(["change", key, id], () => describeChange(key, id), { live: false });
