import type { ConfigKey } from "../api/configs";
import { href, type Params } from "../lib/route";

export const configHref = ({ namespaceId, groupName, dataId }: ConfigKey, more: Params = {}) =>
  href("config", { ns: namespaceId, group: groupName, dataId, ...more });
