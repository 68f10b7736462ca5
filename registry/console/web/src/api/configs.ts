import { useListParams } from "../lib/route";
import { call, request, type Page } from "./http";
import { useApi, useLoaded } from "./useApi";

export type ConfigKey = { namespaceId: string; groupName: string; dataId: string };

/** What a publisher says. */
export interface Fields {
  content: string;
  type: string;
  appName: string;
  desc: string;
  configTags: string;
  encryptedDataKey: string;
}

interface Stamped {
  id: string;
  /** The NacosConfig that declares it, if one does. */
  declaredBy: string;
  modifyTime: number;
  modifyUser: string;
}

export interface Version extends Fields, Stamped {
  md5: string;
  betaIps: string;
  revision: string;
}

export interface Config {
  formal: Version | null;
  beta: Version | null;
  writable: boolean;
}

export interface ListedConfig extends Pick<Fields, "type" | "appName" | "desc" | "configTags">, Stamped {
  dataId: string;
  groupName: string;
  hasBeta: boolean;
}

export interface Listener {
  ip: string;
  md5: string;
  grayName: string;
  behind: boolean;
}

const CONFIG = "v3/admin/knacos/config";

export const fieldsOf = ({ content, type, appName, desc, configTags, encryptedDataKey }: Fields): Fields => ({
  content,
  type,
  appName,
  desc,
  configTags,
  encryptedDataKey,
});

export const sameFields = (a: Fields, b: Fields) => JSON.stringify(fieldsOf(a)) === JSON.stringify(fieldsOf(b));

export const useConfigs = (namespaceId: string, filters: { type?: string; content?: string }) =>
  useApi<Page<ListedConfig>>("v3/admin/knacos/configs", { namespaceId, ...filters, ...useListParams() });

export const useConfig = (key: ConfigKey) => useLoaded([CONFIG, key], () => readConfig(key));
export const readConfig = (key: ConfigKey) => call<Config>("GET", CONFIG, key);

/** Fails with status 409 unless `over` is still the version in place. With `betaIps` it writes the beta. */
export const publish = (key: ConfigKey, fields: Fields, over: Version | null, betaIps?: string) =>
  call("PUT", CONFIG, { ...key, ...fieldsOf(fields), betaIps, baseRevision: over?.revision ?? "" });

export const stopBeta = (key: ConfigKey) => call("DELETE", "v3/admin/cs/config/beta", key);
export const deleteConfig = (key: ConfigKey) => call("DELETE", "v3/admin/cs/config", key);

export const useListeners = (key: ConfigKey) =>
  useApi<Page<Listener> & { behindCount: number; unansweredCount: number }>("v3/admin/knacos/config-listeners", {
    ...key,
    ...useListParams(),
  });

export const POLICIES = ["ABORT", "SKIP", "OVERWRITE"] as const;

export interface TransferReport {
  succCount: number;
  skipCount: number;
  skipData?: { dataId: string; group: string }[];
  failData?: { dataId: string; group: string; reason: string }[];
  unrecognizedData?: { itemName: string }[];
}

export function importConfigs(namespaceId: string, policy: string, file: File) {
  const body = new FormData();
  body.set("file", file, "configs.zip");
  return call<TransferReport>("POST", "v3/admin/cs/config/import", { namespaceId, policy }, body);
}

export interface Clone {
  configId: string;
  targetDataId: string;
  targetGroupName: string;
}

export function cloneConfigs(namespaceId: string, policy: string, clones: Clone[]) {
  const body = new Blob([JSON.stringify(clones)], { type: "application/json" });
  return call<TransferReport>("POST", "v3/admin/cs/config/clone", { namespaceId, policy }, body);
}

/** With no `ids`, all of the namespace that the user may read. */
export const exportConfigs = async (namespaceId: string, ids: string[]) =>
  (await request("GET", "v3/admin/cs/config/export", { namespaceId, ids: ids.join(",") })).blob();
