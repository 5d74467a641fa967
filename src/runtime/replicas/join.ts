import type { Client } from "../../client/api.ts";
import type { Log } from "../log.ts";
import type { Registry } from "../seeing/registry.ts";
import { type Authority, soleAuthority } from "./authority.ts";
import type { ReplicaOptions } from "./options.ts";

/** Where a replica meets the others. */
export interface Meeting {
  readonly client: Client;
  readonly operator: string;
  readonly home: string;
  readonly scope: readonly string[] | undefined;
  readonly log: Log;
  readonly metrics: Registry;
}

export function authorityFor(_options: ReplicaOptions | undefined, _meeting: Meeting): Authority {
  return soleAuthority();
}
