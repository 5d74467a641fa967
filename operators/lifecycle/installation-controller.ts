import { type Controller, controller, milliseconds, type Waiting } from "setpoint";
import { type Client, isApiError } from "setpoint/client";
import { CustomResourceDefinition } from "setpoint/kinds";
import {
  advance,
  dependentsOf,
  fulfils,
  type Hold,
  type InstallRecord,
  type Progress,
  packageLabels,
  readRecord,
  StoredRecord,
  serveRecords,
  situationOf,
  uninstall,
  writeRecord,
} from "setpoint/lifecycle";
import type { Shelf } from "./catalog-shelf.ts";
import { Installation } from "./installation.ts";
import { considerChange } from "./installation-change.ts";
import { type Ctx, type Installed, READS, WATCHED } from "./installation-context.ts";

/** Holds that can end with no event that the manager sees. */
const POLLED = ["CannotPlan", "Forbidden", "NotUpgradeable"];

/** Installs, repairs, upgrades and removes what Installations ask for, each as its own ServiceAccount. */
export function installationController(shelf: Shelf): Controller {
  return controller(Installation, {
    reads: READS,
    permissions: [
      { kind: StoredRecord, verbs: ["get", "list"] },
      {
        kind: CustomResourceDefinition,
        verbs: ["create", "patch"],
        names: [`${StoredRecord.plural}.${StoredRecord.group}`],
      },
    ],
    impersonates: true,
    otherNamespaces: "all",
    // Each holds a bundle or two in memory.
    concurrency: 4,
    timeout: "10m",
    triggers: [({ wakeAll, signal }): void => shelf.onArrival(wakeAll, signal)],
    reconcile: (installation, ctx) => reconcile(installation, shelf, ctx),
    finalize,
  });
}

function recordOf({ metadata, spec }: Installed, client: Client): Promise<InstallRecord> {
  return readRecord(client, { namespace: metadata.namespace ?? "", package: spec.package });
}

async function reconcile(installation: Installed, shelf: Shelf, ctx: Ctx): Promise<Waiting | undefined> {
  const { metadata, spec, status } = installation;
  const client = ctx.as(spec.serviceAccountName);
  for (const kind of WATCHED)
    await ctx.list(kind as never, { allNamespaces: true, labels: packageLabels(spec.package) });
  ctx.requeueAfter("2m");

  let record = await recordOf(installation, ctx.client);
  if (record.manager !== metadata.name) {
    if (record.manager && (await ctx.get(Installation, record.manager))?.spec.package === spec.package)
      return ctx.waiting(
        "Duplicate",
        `The Installation ${record.manager} has ${spec.package} here: delete one of the two.`,
      );
    // No account may touch the kind that holds every installation's record.
    await serveRecords(ctx.client);
    try {
      record = await writeRecord(client, { ...record, manager: metadata.name });
    } catch (error) {
      if (!isApiError(error, 403)) throw error;
      const remedy = `"setpoint install ${spec.package} -n ${metadata.namespace}" grants them`;
      return ctx.waiting(
        "Forbidden",
        `The ServiceAccount ${spec.serviceAccountName} lacks rights: ${remedy}. ${error.status.message}`,
      );
    }
  }

  // A new timeout also holds for the change that is under way.
  if (record.pending)
    record = { ...record, pending: { ...record.pending, timeout: milliseconds(spec.timeout) } };
  const progress = record.current || record.pending ? await advance(client, record) : undefined;
  if (progress) report(record, progress, ctx);
  record = progress?.record ?? record;
  // A first install has nothing to go back to, so a corrected spec need not wait for it to fail.
  const isCorrected = !record.current && status?.observedGeneration !== metadata.generation;
  const isCalledOff =
    record.pending?.action === "upgrade" && spec.version === record.current?.release.version;
  if (progress?.state === "changing" && !isCorrected && !isCalledOff) return changing(progress.message, ctx);

  const outcome = await considerChange(installation, record, { client, shelf }, ctx).catch(
    (error: unknown) => {
      ctx.signal.throwIfAborted();
      // What runs is none the worse for a registry that is down.
      return {
        hold: { reason: "CannotPlan", message: error instanceof Error ? error.message : String(error) },
      };
    },
  );
  if ("begun" in outcome) return changing(outcome.begun, ctx);
  if (progress?.state === "changing") return changing(progress.message, ctx);
  const failure = progress?.state === "failed" ? { reason: "Failed", message: progress.message } : undefined;
  const hold: Hold | undefined = outcome.hold ?? failure;
  ctx.condition("UpToDate", hold ? { status: false, ...hold } : { status: true, reason: "UpToDate" });
  if (hold && POLLED.includes(hold.reason)) ctx.requeueAfter("15s");
  if (progress?.state === "unhealthy") return ctx.waiting("Unhealthy", progress.message);
  const obstacle = failure ?? (fulfils(record, spec) ? undefined : hold);
  return obstacle && ctx.waiting(obstacle.reason, obstacle.message);
}

function changing(message: string, ctx: Ctx): Waiting {
  ctx.condition("UpToDate", { status: false, reason: "Changing", message });
  ctx.requeueAfter("1s");
  return ctx.waiting("Changing", message);
}

function report(before: InstallRecord, { record, state, message, repaired = [] }: Progress, ctx: Ctx): void {
  const { current, previous, pending } = record;
  if (current)
    ctx.status({ version: current.release.version, previousVersion: previous?.release.version ?? null });
  if (repaired.length > 0) ctx.event("Repaired", `Restored ${repaired.join(", ")}`);
  if (pending?.automatic && !before.pending?.automatic) ctx.event("RollingBack", message, "Warning");
  if (state === "failed" && !before.pending?.failure) ctx.event("Failed", message, "Warning");
  if (before.pending && !pending) ctx.event("Healthy", `${current?.release.name} is healthy`);
}

async function finalize(installation: Installed, ctx: Ctx): Promise<Waiting | undefined> {
  const { metadata, spec } = installation;
  // Read as the manager: when the namespace is deleted, the account's rights go along with the record.
  const record = await recordOf(installation, ctx.client);
  if (record.manager !== metadata.name || spec.deletionPolicy === "Orphan") return undefined;
  const situation = await situationOf(ctx.client, record);
  const dependents = record.removing ? [] : await dependentsOf(ctx.client, situation);
  ctx.requeueAfter("2s");
  if (dependents.length > 0)
    return ctx.waiting("Needed", `${dependents.join(", ")} need it: uninstall those first.`);
  const removal = await uninstall(
    ctx.as(spec.serviceAccountName),
    situation,
    spec.deletionPolicy === "Delete",
  );
  if ("waiting" in removal) return ctx.waiting("Finalizing", removal.waiting);
  for (const warning of removal.warnings) ctx.event("Uninstalled", warning, "Warning");
  return undefined;
}
