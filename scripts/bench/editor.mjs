// Edits Widgets, and times each edit from when it is sent until a watch shows its generation as observed.
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./audit.mjs";
import { widgetName } from "./widgets.mjs";

/** Runs `work` with an editor. Every edit raises `spec.size`, by which it is known again. */
export async function withEditor({ client, Widget }, work) {
  const closing = new AbortController();
  const { signal } = closing;
  const [pending, latencies] = [new Map(), []];
  const { items, resourceVersion: listed } = await client.list(Widget, { pageSize: 5000 });
  let size = items.reduce((most, { spec }) => Math.max(most, spec.size), 0);
  let resourceVersion = listed;

  const notice = ({ object, resourceVersion: bookmark }) => {
    resourceVersion = bookmark ?? object.metadata.resourceVersion;
    if (!object || object.status?.observedGeneration !== object.metadata.generation) return;
    const edits = pending.get(object.metadata.name) ?? [];
    while (edits[0]?.size <= object.spec.size) latencies.push(now() - edits.shift().sent);
  };
  const follow = async () => {
    for (;;) await client.watch(Widget, { resourceVersion, signal }, notice);
  };

  const edit = async (index) => {
    const name = widgetName(index);
    const spec = { size: ++size };
    pending.set(name, [...(pending.get(name) ?? []), { ...spec, sent: now() }]);
    await client.patch(Widget, name, { spec }, { signal });
  };
  /** Keeps to its timetable however slowly edits are served, so that a slow operator cannot ease its own load. */
  const editSteadily = async (count, perSecond) => {
    const [start, latest] = [now(), items.map(() => Promise.resolve())];
    for (let sent = 0; sent < count; sent++) {
      await sleep(Math.max(0, start + (sent * 1000) / perSecond - now()), undefined, { signal });
      const index = sent % items.length;
      // One Widget's edits must land in order.
      latest[index] = latest[index].then(() => edit(index));
      latest[index].catch((error) => closing.abort(error));
    }
    await Promise.all(latest);
  };

  try {
    return await Promise.race([follow(), work({ edit, editSteadily, latencies })]);
  } finally {
    closing.abort();
  }
}
