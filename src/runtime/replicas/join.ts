import type { Client } from "../../client/api.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Log } from "../log.ts";
import type { Operator } from "../operator.ts";
import type { Registry } from "../seeing/registry.ts";
import { type Authority, soleAuthority } from "./authority.ts";
import { LeaderAuthority } from "./leader.ts";
import { candidateOf } from "./lease.ts";
import type { ReplicaOptions } from "./options.ts";
import { ShardAuthority } from "./shard.ts";

/** Where a replica meets the others. */
export interface Meeting {
  readonly client: Client;
  readonly operator: string;
  readonly home: string;
  readonly log: Log;
  readonly metrics: Registry;
}

export function authorityFor(
  options: ReplicaOptions | undefined,
  { operator, ...place }: Omit<Meeting, "operator"> & { readonly operator: Operator },
): Authority {
  if (!options) return soleAuthority();
  const meeting = { ...place, operator: operator.name };
  const { client, home, log } = meeting;
  const candidate = candidateOf(client.derive({ namespace: home }), { ...options, log });
  const isDenied = options.mode === "sharded" && operator.shardable === false;
  if (isDenied) log.warn("This operator cannot be sharded, so it elects a leader");
  if (options.mode === "leader" || isDenied) return new LeaderAuthority(candidate, meeting);
  if (options.mode === "sharded") return new ShardAuthority(candidate, meeting);
  throw new SetpointError(
    `The replicas' mode cannot be ${JSON.stringify(options.mode)}: use "leader" or "sharded".`,
  );
}
