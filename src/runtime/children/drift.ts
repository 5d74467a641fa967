import { parseJson } from "../../wire/json.ts";
import { isRecord, merged, type Stored, sameJson } from "../../wire/object.ts";
import type { Intent } from "./intent.ts";

/** A node of `fieldsV1`: "f:" names a field, "k:" a list item by its keys, "v:" a member of a set. */
type Fields = Readonly<Record<string, unknown>>;

/** One place in an object: its stored value, our claim on it, and other managers' claims. */
interface Place {
  readonly live: unknown;
  /** In a kind with no maps of objects, only an atomic value leaves a claim with nothing below it. */
  readonly leavesAreAtomic: boolean;
  readonly ours: Fields | undefined;
  readonly others: readonly { readonly manager: string; readonly fields: Fields }[];
}

/** A field that we applied and no longer hold. `manager` took it; none means that it was removed. */
export interface Drift {
  readonly path: string;
  readonly manager?: string;
}

export function appliedFields({ metadata }: Stored, manager: string): Fields | undefined {
  return metadata.managedFields?.find(
    (entry) => entry.manager === manager && entry.operation === "Apply" && !entry.subresource,
  )?.fieldsV1;
}

/**
 * Finds a field of an applied intent that someone else has since changed or removed.
 * Doing either takes the field out of our managedFields entry, so values are never compared,
 * and what the server defaulted or rewrote does not count.
 */
export function findDrift(intent: Intent, live: Stored, manager: string): Drift | undefined {
  const ours = appliedFields(live, manager) ?? {};
  const others = (live.metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => fieldsV1 && fieldsV1 !== ours)
    .map((entry) => ({ manager: entry.manager ?? "", fields: entry.fieldsV1 as Fields }));
  // The server tracks no owner for an object's identity, and ignores an applied status.
  const metadata = merged(intent.metadata, { name: undefined, namespace: undefined });
  const tracked = merged(intent, { apiVersion: undefined, kind: undefined, status: undefined, metadata });
  const leavesAreAtomic = /^((apps|batch)\/)?v1$/.test(intent.apiVersion);
  const drift = inFields(tracked, { live, leavesAreAtomic, ours, others });
  return drift && { ...drift, path: drift.path.slice(1) };
}

function descend({ leavesAreAtomic, ours, others }: Place, step: string, live: unknown): Place {
  return {
    live,
    leavesAreAtomic,
    ours: ours?.[step] as Fields | undefined,
    others: others.length === 0 ? others : claimsAt(others, step),
  };
}

function claimsAt(others: Place["others"], step: string): Place["others"] {
  return others
    .filter(({ fields }) => fields[step])
    .map(({ manager, fields }) => ({ manager, fields: fields[step] as Fields }));
}

function isLeaf(fields: Fields): boolean {
  for (const _ in fields) return false;
  return true;
}

function lost(place: Place): Drift {
  return { path: "", manager: place.others[0]?.manager };
}

function inValue(wanted: unknown, place: Place): Drift | undefined {
  const { ours, others, live } = place;
  if (wanted === undefined || wanted === null) return undefined;
  if (typeof wanted !== "object") return ours ? undefined : lost(place);
  if (Object.keys(wanted).length === 0) {
    // An empty value asks nothing of a collection to which others add items, but an atomic one can be replaced.
    const replaced = others.some(({ fields }) => isLeaf(fields)) && Object.keys(live ?? {}).length > 0;
    const removed = live === undefined && !Array.isArray(wanted);
    return !ours && (replaced || removed) ? lost(place) : undefined;
  }
  if (Array.isArray(wanted)) return !ours ? lost(place) : isLeaf(ours) ? undefined : inItems(wanted, place);
  if (ours && isLeaf(ours) && (place.leavesAreAtomic || isHeldWhole(wanted as Fields, place)))
    return undefined;
  return inFields(wanted as Fields, place) ?? (ours ? undefined : lost(place));
}

/** An atomic object looks the same as a map from which every one of our entries was taken. */
function isHeldWhole(wanted: Fields, { live, others }: Place): boolean {
  return Object.keys(wanted).every(
    (key) =>
      !others.some(({ fields }) => fields[`f:${key}`]) && (!wanted[key] || fieldOf(live, key) !== undefined),
  );
}

function fieldOf(value: unknown, key: string): unknown {
  return isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

function inFields(wanted: Fields, place: Place): Drift | undefined {
  for (const key of Object.keys(wanted)) {
    if (wanted[key] === undefined) continue;
    const drift = inValue(wanted[key], descend(place, `f:${key}`, fieldOf(place.live, key)));
    if (drift) return { path: `.${key}${drift.path}`, manager: drift.manager ?? atomicOwner(place) };
  }
  return undefined;
}

function atomicOwner({ others }: Place): string | undefined {
  return others.find(({ fields }) => isLeaf(fields))?.manager;
}

function inItems(wanted: readonly unknown[], place: Place): Drift | undefined {
  const held = Object.keys(place.ours ?? {})
    .filter((step) => step !== ".")
    .map((step) => ({ step, identity: parseJson(step.slice(2)) }));
  const stored: readonly unknown[] = Array.isArray(place.live) ? place.live : [];
  for (const [at, item] of wanted.entries()) {
    const outcomes = held
      .filter(({ step, identity }) => (step[0] === "k" ? hasKeys(item, identity) : sameJson(item, identity)))
      .map(({ step, identity }) => {
        if (step[0] !== "k") return undefined;
        const live = stored.find((candidate) => hasKeys(candidate, identity));
        return inValue(item, descend(place, step, live));
      });
    if (!outcomes.includes(undefined)) return { ...outcomes[0], path: `[${at}]${outcomes[0]?.path ?? ""}` };
  }
  return undefined;
}

/** A key that the item leaves out, such as a port's protocol, was defaulted by the server. */
function hasKeys(item: unknown, keys: unknown): boolean {
  return Object.entries(keys as Fields).every(([key, value]) => (fieldOf(item, key) ?? value) === value);
}
