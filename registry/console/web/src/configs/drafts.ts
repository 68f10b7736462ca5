// Edits that are not published yet. They outlast moving between pages and logging in again, but are kept only in
// memory, since configs hold secrets.

import type { Config, ConfigKey, Fields } from "../api/configs";
import { createStore, useStore } from "../lib/store";
import { useViewer } from "../shell/viewer";

export interface Draft {
  /** The config as it was when the editing began. */
  base: Config;
  fields: Fields;
}

const drafts = createStore<Record<string, Draft | undefined>>({});

addEventListener("beforeunload", (event) => {
  if (Object.values(drafts.get()).some(Boolean)) event.preventDefault();
});

export const discardAllDrafts = () => drafts.set({});

export function useDraft({ namespaceId, groupName, dataId }: ConfigKey) {
  const id = JSON.stringify([useViewer().username, namespaceId, groupName, dataId]);
  return [useStore(drafts)[id], (draft?: Draft) => drafts.set({ ...drafts.get(), [id]: draft })] as const;
}
