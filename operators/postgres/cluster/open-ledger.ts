import { randomBytes } from "node:crypto";
import { TerminalError } from "setpoint";
import { PersistentVolumeClaim } from "setpoint/kinds";
import { openLedger, type Ledger as Stored } from "setpoint/stateful";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { type Ledger, ledgerSchema, majorOf } from "../ledger.ts";
import { instanceName, labelsOf, nameOf } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";
import { sourceOf, wantedOf } from "./wanted.ts";

export function ledgerOf(cluster: PostgresCluster, ctx: Ctx): Promise<Stored<Ledger>> {
  const { metadata, spec } = cluster;
  return openLedger(ctx, {
    name: nameOf(metadata.name, "ledger"),
    labels: labelsOf(metadata.name),
    schema: ledgerSchema,
    adopt: spec.storage.adopt,
    ...dataOptions(cluster),
    initial: () => firstLedger(cluster, ctx),
  });
}

export function newLineage(): string {
  return randomBytes(4).toString("hex");
}

/** A missing ledger means a new cluster only if nothing says that there was one. */
async function firstLedger(cluster: PostgresCluster, ctx: Ctx): Promise<Ledger> {
  const { metadata, spec, status } = cluster;
  const { items: claims } = await ctx.client.list(PersistentVolumeClaim, {
    labels: ctx.labels,
    metadataOnly: true,
  });
  if (claims.length > 0 && claims.every((each) => each.metadata.deletionTimestamp) && !status?.systemID)
    throw new Error("Waiting for the volumes of an earlier cluster of this name to be deleted.");
  if (claims.length > 0 || status?.systemID) {
    ctx.requeueAfter("5s");
    throw new TerminalError(
      "LedgerMissing",
      `The ConfigMap ${nameOf(metadata.name, "ledger")} is gone, but there was a cluster here, so no empty one is started. Running instances carry on, with no failover. Put it back, or restore a backup into a new cluster.`,
    );
  }
  const lineage = newLineage();
  const { launch, parameters, source } = wantedOf(cluster, lineage, await sourceOf(cluster, ctx));
  const primary = instanceName(metadata.name, 0);
  return {
    format: 1,
    lineage,
    next: 1,
    major: majorOf(spec.version),
    locale: spec.locale,
    source,
    instances: [{ name: primary, reader: false, phase: "joining", launch, parameters }],
    epoch: 1,
    primary,
    timeline: 1,
    listed: { names: [], acks: 0, revision: 1 },
    proof: { names: [], acks: 0 },
    open: false,
    readers: { count: 0 },
  };
}
