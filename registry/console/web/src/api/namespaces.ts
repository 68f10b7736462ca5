import { call } from "./http";
import { useApi } from "./useApi";

export interface Namespace {
  namespace: string;
  namespaceShowName: string;
  namespaceDesc: string | null;
  configCount: number;
}

const NAMESPACE = "v3/admin/core/namespace";

export const useNamespaces = (live = false) => useApi<Namespace[]>(`${NAMESPACE}/list`, {}, { live });

export const saveNamespace = (
  isNew: boolean,
  fields: { namespaceId: string; namespaceName: string; namespaceDesc: string },
) => call(isNew ? "POST" : "PUT", NAMESPACE, fields);

export const deleteNamespace = (namespaceId: string) => call("DELETE", NAMESPACE, { namespaceId });
