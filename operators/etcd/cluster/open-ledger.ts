import { randomBytes } from "node:crypto";
import { TerminalError } from "setpoint";
import { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { bytesOf, openLedger, type Ledger as Stored } from "setpoint/stateful";
import { quotaThatFits } from "../decide/space.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import { type Entry, type Ledger, ledgerSchema } from "../ledger.ts";
import { labelsOf } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";
import { launchOf } from "./member-pod.ts";

const ETCD_DEFAULT_QUOTA = bytesOf("2Gi");

export async function ledgerOf(cluster: EtcdCluster, ctx: Ctx): Promise<Stored<Ledger>> {
  const { metadata, spec } = cluster;
  const ledger = await openLedger(ctx, {
    name: `${metadata.name}-ledger`,
    labels: labelsOf(metadata.name),
    schema: ledgerSchema,
    adopt: spec.storage.adopt,
    ...dataOptions(cluster),
    initial: () => firstLedger(cluster, ctx),
  });
  const { namespace } = ledger.value;
  if (namespace === metadata.namespace) return ledger;
  throw new TerminalError(
    "ForeignData",
    `These volumes were made in the namespace ${namespace}, and their members would call the ones there. Restore a backup into a new cluster instead.`,
  );
}

/** A missing ledger means a new cluster only if nothing says that there was one. */
async function firstLedger(
  { metadata: { name, namespace = "" }, spec, status }: EtcdCluster,
  ctx: Ctx,
): Promise<Ledger> {
  const { items: claims } = await ctx.client.list(PersistentVolumeClaim, {
    labels: ctx.labels,
    metadataOnly: true,
  });
  const blank: Ledger = {
    format: 1,
    lineage: status?.lineage ?? randomBytes(4).toString("hex"),
    namespace,
    next: 0,
    members: [],
    formed: false,
    defaultQuota: Math.min(ETCD_DEFAULT_QUOTA, quotaThatFits(bytesOf(spec.storage.size))),
  };
  if (claims.length === 0 && !status?.clusterID) return blank;

  // Each running member's Pod says how it was launched, and etcd's member list then corrects the phases.
  const members = (await ctx.children(Pod)).flatMap((pod): Entry[] => {
    const launch = launchOf(pod);
    if (pod.metadata.deletionTimestamp || (launch?.mode !== "serve" && launch?.mode !== "join")) return [];
    const phase = launch.mode === "serve" ? "voter" : "joining";
    return [{ name: pod.metadata.name, phase, settings: launch.settings, proven: false }];
  });
  const voter = members.find(({ phase }) => phase === "voter");
  if (voter && status?.clusterID) {
    const numbers = [...claims.map(({ metadata }) => metadata), ...members].map((each) =>
      Number(each.name.split("-").at(-1)),
    );
    const [next, clusterID] = [Math.max(...numbers) + 1, BigInt(`0x${status.clusterID}`).toString()];
    return { ...blank, next, members, formed: true, clusterID, defaultQuota: voter.settings.quota };
  }
  if (claims.length > 0 && claims.every(({ metadata }) => metadata.deletionTimestamp) && !status?.clusterID)
    throw new Error("Waiting for the volumes of an earlier cluster of this name to be deleted.");
  ctx.requeueAfter("5s");
  const left = claims.map(({ metadata }) => metadata.name).join(", ");
  throw new TerminalError(
    "LedgerMissing",
    `The ConfigMap ${name}-ledger is gone, but there was a cluster here, so no empty one is started. Put it back, or delete this resource${left && ` and the volume claims ${left}`}.`,
  );
}
