// Turns what was seen into what is owed since each cursor. Pure: it changes nothing until a batch is confirmed.
import type { Accrual, Cursor, Progress, Subject } from "../store/model.ts";
import { type Batch, idOf } from "../store/store.ts";
import type { Item } from "./items.ts";
import type { Owners } from "./owners.ts";

/** Millicores and KiB, lately. */
export interface Use {
  readonly cpu: number;
  readonly memory: number;
}

export interface Moment {
  readonly now: number;
  readonly owners: Owners;
  readonly useOf: (item: Item) => Use | undefined;
  /** A sample says nothing of the time before this. */
  readonly sampledFrom: number;
}

export class Recorder {
  readonly #live = new Map<string, Item>();
  /** Items as they were until they changed or went, oldest first. */
  readonly #past: (Item & { readonly end: number })[] = [];

  see(item: Item, now: number): void {
    const old = this.#live.get(item.id);
    const ratesOf = ({ pod, storage, unit }: Item): string =>
      JSON.stringify([pod, storage, unit?.hourly && unit.value]);
    if (old && ratesOf(old) !== ratesOf(item)) this.forget(item.id, now);
    this.#live.set(item.id, item);
  }

  /** With no time, it went unseen, and is billed no further than it has been. */
  forget(id: string, now?: number): void {
    const old = this.#live.get(id);
    const end = old?.end ?? now;
    if (old && end !== undefined) this.#past.push({ ...old, end });
    this.#live.delete(id);
  }

  /** What to store, and what to call once it is stored. Until then, a later batch holds all of this one too. */
  batch(progress: Pick<Progress, "since" | "cursors">, moment: Moment): Batch & { confirm(): void } {
    const { now, owners } = moment;
    const [accruals, subjects, cursors] = [
      [] as Accrual[],
      new Map<string, Subject>(),
      new Map<string, Cursor>(),
    ];
    const taken = this.#past.length;
    for (const item of [...this.#past, ...this.#live.values()]) {
      const { id, start, end, unit } = item;
      const cursor = cursors.get(id) ?? progress.cursors[id];
      const from = cursor?.[0] ?? Math.max(start, progress.since);
      // A clock that has gone back takes nothing back. Only a known end does.
      const to =
        end === undefined
          ? Math.max(now, from)
          : Math.max(Math.min(end, Math.max(now, from)), progress.since);
      const isCount = unit !== undefined && !unit.hourly;
      if (cursor && from === to && !isCount) {
        cursors.set(id, cursor);
        continue;
      }
      const found = owners.subjectOf(item.lineage);
      const fresh = { ...found.subject, ...(unit && { unit: { name: unit.name, hourly: unit.hourly } }) };
      const subject = cursor && !found.sure ? cursor[1] : idOf(fresh);
      if (subject !== cursor?.[1]) subjects.set(subject, fresh);
      if (isCount) {
        // A total from before the meter began is no usage of now. One that has fallen starts afresh from there.
        const risen = unit.value - (cursor?.[2] ?? (start < progress.since ? unit.value : 0));
        if (risen > 0) accruals.push({ subject, from: now - 1, to: now, rates: { amount: risen } });
        cursors.set(id, [to, subject, unit.value]);
      } else {
        accruals.push(...accrualsOf(item, subject, from, to, moment));
        cursors.set(id, [to, subject]);
      }
    }
    for (const id of cursors.keys()) if (!this.#live.has(id)) cursors.delete(id);
    return {
      until: now,
      accruals,
      subjects,
      cursors: Object.fromEntries(cursors),
      operators: Object.fromEntries(owners.operators),
      confirm: () => this.#past.splice(0, taken),
    };
  }
}

function accrualsOf(
  item: Item,
  subject: string,
  from: number,
  to: number,
  { useOf, sampledFrom }: Moment,
): Accrual[] {
  const { pod, storage, unit } = item;
  if (!pod) return [{ subject, from, to, rates: unit ? { amount: unit.value } : { storage } }];
  const { cpu, memory } = pod;
  const requested = {
    pod_seconds: 1,
    cpu_requested: cpu,
    cpu_billed: cpu,
    memory_requested: memory,
    memory_billed: memory,
  };
  const [use, begin] = [useOf(item), Math.max(from, sampledFrom)];
  if (!use || begin >= to) return [{ subject, from, to, rates: requested }];
  const used = {
    sampled_seconds: 1,
    cpu_used: use.cpu,
    cpu_billed: Math.max(use.cpu - cpu, 0),
    memory_used: use.memory,
    memory_billed: Math.max(use.memory - memory, 0),
  };
  return [
    { subject, from, to, rates: requested },
    { subject, from: begin, to, rates: used },
  ];
}
