import { useApi } from "./useApi";

export interface Report {
  version: string;
  connections: number;
  clients: number;
  subscriptions: number;
  services: number;
  instances: number;
  healthyList: string[];
  digest: string;
}

export interface Member {
  name: string;
  address: string;
  self: boolean;
  linked: boolean;
  healthy: boolean;
  terminating: boolean;
  /** Null if the member did not answer. */
  report: Report | null;
}

export const useMembers = () => useApi<Member[]>("v3/admin/knacos/members");
