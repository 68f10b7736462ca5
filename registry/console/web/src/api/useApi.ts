import useSWR, { useSWRConfig, type SWRResponse } from "swr";

import type { Params } from "../lib/route";
import { call, type ApiError } from "./http";

const REFRESH_MILLIS = 5000;

export type Loaded<Data> = SWRResponse<Data, ApiError>;

/** Loads something and, if `live`, keeps it fresh. The last answer stands while the next is on its way. */
export function useLoaded<Data>(key: unknown[], load: () => Promise<Data>, { live = true } = {}): Loaded<Data> {
  return useSWR<Data, ApiError>(key, load, {
    refreshInterval: live ? REFRESH_MILLIS : 0,
    revalidateOnFocus: live,
    refreshWhenOffline: true, // The server may be on this machine.
    keepPreviousData: true,
    dedupingInterval: 0,
    onErrorRetry(error, _key, _config, retry) {
      if (error.status === 0 || error.status >= 429) setTimeout(() => void retry(), REFRESH_MILLIS);
    },
  });
}

export const useApi = <Data>(path: string, params: Params = {}, options?: { live: boolean }) =>
  useLoaded([path, params], () => call<Data>("GET", path, params), options);

/** Returns a function that loads again all that is on the screen. */
export function useRefresh() {
  const { mutate } = useSWRConfig();
  return () => mutate(() => true);
}
