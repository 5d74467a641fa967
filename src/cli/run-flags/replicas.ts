import { leaseLength } from "../../runtime/replicas/lease.ts";
import type { StartOptions } from "../../runtime/start.ts";
import { namespaceOf } from "../flags.ts";
import type { Given } from "./table.ts";

export const REPLICA_FLAGS = {
  "leader-elect": { type: "boolean", help: "let one replica work while the others stand by" },
  sharded: { type: "boolean", help: "let each replica work on its own share of the objects" },
  "lease-duration": {
    type: "string",
    value: "duration",
    help: "how long a silent replica keeps its work (default: 15s)",
  },
  "home-namespace": {
    type: "string",
    value: "name",
    help: "where the operator keeps its Leases and certificate (default: the Pod's or the context's)",
  },
} as const;

export function replicaOptions(given: Given<typeof REPLICA_FLAGS>): Pick<StartOptions, "home" | "replicas"> {
  const { sharded, "leader-elect": elect, "lease-duration": leaseDuration, "home-namespace": home } = given;
  if (sharded && elect) throw new Error("--leader-elect and --sharded exclude each other: choose one.");
  const mode = sharded ? "sharded" : elect ? "leader" : undefined;
  if (!mode && leaseDuration !== undefined)
    throw new Error("--lease-duration needs --leader-elect or --sharded.");
  if (leaseDuration !== undefined) leaseLength(leaseDuration);
  return {
    home: home === undefined ? undefined : namespaceOf("--home-namespace", home),
    replicas: mode && { mode, leaseDuration },
  };
}
