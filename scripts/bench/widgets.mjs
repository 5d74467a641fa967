// Makes Widgets, waits for them to be served, and checks the end state.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { ConfigMap } from "../../dist/kinds/index.js";
import { SetpointError } from "../../dist/wire/errors.js";

export const APP = "app.kubernetes.io/name";

export function widgetName(index) {
  return `widget-${String(index).padStart(6, "0")}`;
}

/** Replaces a kind's objects with copies of what the server makes of the first, managedFields included. */
export async function loadCopies(plane, kind, count, make) {
  const first = { ...make(0), metadata: { ...make(0).metadata, name: "model" } };
  const model = await plane.client.create(kind, first, { dryRun: true, fieldManager: "kubectl-create" });
  await plane.replace(
    kind,
    count,
    (index) => {
      const { metadata, ...rest } = make(index);
      return { ...model, ...rest, metadata: { ...model.metadata, ...metadata, uid: randomUUID() } };
    },
    { watched: plane.watched },
  );
}

export function loadWidgets(plane, count, messageOf = (index) => `Hello from number ${index}`) {
  return loadCopies(plane, plane.Widget, count, (index) => ({
    metadata: { name: widgetName(index) },
    spec: { message: messageOf(index), size: 0 },
  }));
}

/** Waits for a status write to each Widget, and then for the requests to cease. Resolves to those writes. */
export async function untilConverged(running, { audit }, count) {
  await running.until("Widgets", count, () => audit.served());
  await untilQuiet(audit);
  const writes = audit.writes().filter(({ subresource }) => subresource === "status");
  // A repeated write costs requests and CPU, but the object had converged before it.
  return [...new Map(writes.toReversed().map((write) => [write.name, write])).values()].sort(
    (a, b) => a.answered - b.answered,
  );
}

export async function untilQuiet(audit) {
  const count = () => audit.writes().filter(({ resource }) => resource !== "leases").length;
  for (let before; before !== count(); await sleep(300)) before = count();
}

/** Fails unless there are `count` Widgets, each with exactly the status that Setpoint writes. */
export async function checkWidgets(who, { client, Widget }, count, fields = {}) {
  const { items } = await client.list(Widget, { pageSize: 5000 });
  demand(who, "the number of Widgets", items.length, count);
  for (const { metadata, status } of items) {
    const observedGeneration = metadata.generation;
    const ready = { type: "Ready", status: "True", reason: "Reconciled", message: "", observedGeneration };
    const lastTransitionTime = status?.conditions?.[0]?.lastTransitionTime ?? "a time";
    const wanted = { ...fields, observedGeneration, conditions: [{ ...ready, lastTransitionTime }] };
    demand(who, `the status of ${metadata.name}`, status, wanted);
  }
  return items;
}

/** The same, and each must control a ConfigMap that holds its spec. */
export async function checkWidgetsAndChildren(who, plane, count) {
  const widgets = await checkWidgets(who, plane, count);
  const { items } = await plane.client.list(ConfigMap, { pageSize: 5000 });
  const children = new Map(items.map((child) => [child.metadata.name, child]));
  for (const { metadata, spec } of widgets) {
    const child = children.get(metadata.name);
    const owner = child?.metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
    const wanted = { owner: metadata.uid, message: spec.message, size: String(spec.size) };
    demand(who, `the ConfigMap ${metadata.name}`, { owner, ...child?.data }, wanted);
  }
}

function demand(who, what, found, wanted) {
  if (isDeepStrictEqual(found, wanted)) return;
  throw new SetpointError(
    `${who} left a wrong end state: ${what} is ${JSON.stringify(found)}, not ${JSON.stringify(wanted)}.`,
  );
}
