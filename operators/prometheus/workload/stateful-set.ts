import type { Stored, Waiting } from "setpoint";
import { type Client, type DeleteOptions, isApiError } from "setpoint/client";
import { ControllerRevision, Pod, StatefulSet } from "setpoint/kinds";
import {
  baseName,
  labelsOf,
  peersName,
  SHARD_LABEL,
  STORAGE_ANNOTATION,
  setName,
  VERSION_ANNOTATION,
} from "../names.ts";
import type { Ctx } from "./access.ts";
import { podTemplate } from "./pod.ts";
import type { Parent, Workload } from "./workload.ts";

export function storageMark({ spec: { storage } }: Parent): string {
  return `${storage.className ?? ""}/${storage.size}`;
}

/** Deletes that very object, unless it has changed or gone. */
export async function remove(
  client: Client,
  kind: Parameters<Client["delete"]>[0],
  { name = "", uid, resourceVersion }: { name?: string; uid?: string; resourceVersion?: string },
  propagationPolicy?: DeleteOptions["propagationPolicy"],
): Promise<void> {
  try {
    await client.delete(kind, name, { preconditions: { uid, resourceVersion }, propagationPolicy });
  } catch (error) {
    if (!isApiError(error, 404, 409)) throw error;
  }
}

/** Gives `undefined` while the StatefulSet is being made anew around its running Pods. */
export async function applyStatefulSet(
  parent: Parent,
  workload: Workload,
  shard: number,
  ctx: Ctx,
): Promise<StatefulSet | undefined> {
  const { metadata, spec } = parent;
  const name = setName(baseName(metadata.name, workload.app), shard);
  const existing = (await ctx.children(StatefulSet)).find((each) => each.metadata.name === name);
  const marks = { [STORAGE_ANNOTATION]: storageMark(parent) };
  const marked = existing?.spec?.volumeClaimTemplates?.[0]?.metadata?.annotations?.[STORAGE_ANNOTATION];
  if (existing && (existing.metadata.deletionTimestamp || marked !== storageMark(parent))) {
    // The template of its claims cannot be changed. The next one adopts the Pods, and restarts none.
    const { uid, deletionTimestamp } = existing.metadata;
    if (!deletionTimestamp) await remove(ctx.client, StatefulSet, { name, uid }, "Orphan");
    return undefined;
  }

  const selector = { ...ctx.labels, [SHARD_LABEL]: String(shard) };
  const running = existing?.spec?.template ?? (await ctx.list(Pod, { labels: selector }))[0];
  // A new version restarts the Pods anyway, so that is when they get the operator's present helper.
  const current =
    running?.metadata?.annotations?.[VERSION_ANNOTATION] === spec.version ? running.spec : undefined;
  const labels = labelsOf(metadata.name, workload.app);
  return ctx.apply(StatefulSet, {
    metadata: { name, labels },
    spec: {
      replicas: spec.replicas,
      serviceName: peersName(metadata.name, workload.app),
      selector: { matchLabels: selector },
      // Kubernetes' own rollout waits for ever on a Pod that a bad spec broke.
      podManagementPolicy: "Parallel",
      updateStrategy: { type: "OnDelete" },
      template: podTemplate(parent, workload, { shard, selector, current }),
      volumeClaimTemplates: [
        {
          apiVersion: "v1",
          kind: "PersistentVolumeClaim",
          metadata: { name: "data", labels, annotations: marks },
          spec: {
            accessModes: ["ReadWriteOnce"],
            storageClassName: spec.storage.className,
            resources: { requests: { storage: spec.storage.size } },
          },
        },
      ],
    },
  });
}

/** For `finalize`: what a StatefulSet left while it was being made anew has no owner to go with. */
export async function removeOrphans(ctx: Ctx): Promise<Waiting | undefined> {
  const { client, labels } = ctx;
  const { items: sets } = await client.list(StatefulSet, { labels, metadataOnly: true });
  if (sets.some(({ metadata }) => metadata.finalizers?.includes("orphan")))
    return ctx.waiting("Replacing", "A StatefulSet is letting go of its Pods.");
  for (const kind of [Pod, ControllerRevision]) {
    const { items }: { items: readonly Stored[] } = await client.list(kind, { labels, metadataOnly: true });
    for (const { metadata } of items) {
      if (!metadata.ownerReferences?.length && !metadata.deletionTimestamp)
        await remove(client, kind, { name: metadata.name, uid: metadata.uid });
    }
  }
  return undefined;
}
