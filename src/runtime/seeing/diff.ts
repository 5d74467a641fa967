import { isRecord, merged, sameJson } from "../../wire/object.ts";
import type { FieldChange } from "../record.ts";

/** A field's name, a list's index, or the key and value that pick a list's item. */
type Step = string | number | readonly [key: string, value: string];

/** Fields that tell the items of a list apart, in the order in which they are tried. */
const ITEM_KEYS = ["name", "type", "uid"];
const BOOKKEEPING = new Set([
  "name",
  "namespace",
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "managedFields",
]);
// kubectl's annotation repeats the whole object, a Secret's values included.
const HIDDEN_ANNOTATION = /^(setpoint\.dev\/(intent|patch-.*)|kubectl\.kubernetes\.io\/last-applied-.*)$/;

/**
 * The fields in which two objects differ, at most `most` of them, apart from what the server and the
 * framework keep for themselves. Values are scalars, lists of scalars, or empty.
 */
export function diffOf(before: unknown, after: unknown, most: number = Infinity): FieldChange[] {
  const walk = new Walk(most);
  walk.compare(before ?? {}, after ?? {});
  return walk.changes;
}

/** The steps of a JSON patch's path. */
export function pointerSteps(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** A JSON patch's path for these steps. */
export function pointerTo(steps: readonly (string | number)[]): string {
  return steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

function formatPath(steps: readonly Step[]): string {
  let path = "";
  for (const step of steps) {
    if (typeof step === "number") path += `[${step}]`;
    else if (typeof step !== "string")
      path += `[${step[0]}=${plain(step[1]) ? step[1] : JSON.stringify(step[1])}]`;
    else if (!plain(step)) path += `[${JSON.stringify(step)}]`;
    else path += path ? `.${step}` : step;
  }
  return path;
}

/** Whether a path is this field, or lies inside it. */
export function isWithin(path: string, field: string): boolean {
  return path.startsWith(field) && ".[".includes(path.charAt(field.length));
}

function plain(text: string): boolean {
  return /^[\w-]+$/.test(text);
}

class Walk {
  readonly changes: FieldChange[] = [];
  readonly #steps: Step[] = [];
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  compare(from: unknown, to: unknown): void {
    const sample = from === undefined ? to : from;
    const oneSided = from === undefined || to === undefined;
    if (isRecord(sample) && (oneSided ? !isEmpty(sample) : isRecord(to))) {
      this.#fields(isRecord(from) ? from : {}, isRecord(to) ? to : {});
    } else if (
      Array.isArray(sample) &&
      (oneSided || Array.isArray(to)) &&
      (holdsRecords(from) || holdsRecords(to))
    ) {
      this.#items((from ?? []) as unknown[], (to ?? []) as unknown[]);
    } else if (typeof sample !== "object" || !sameJson(from, to)) {
      const path = formatPath(this.#steps);
      this.changes.push(
        from === undefined ? { path, to } : to === undefined ? { path, from } : { path, from, to },
      );
    }
  }

  #descend(step: Step, from: unknown, to: unknown): void {
    if (from === to || this.changes.length >= this.#most) return;
    this.#steps.push(step);
    this.compare(from, to);
    this.#steps.pop();
  }

  #fields(from: Record<string, unknown>, to: Record<string, unknown>): void {
    for (const key in to) {
      const earlier = Object.hasOwn(from, key) ? from[key] : undefined;
      if (earlier !== to[key] && !this.#ignores(key)) this.#descend(key, earlier, to[key]);
    }
    for (const key in from) {
      if (!Object.hasOwn(to, key) && !this.#ignores(key)) this.#descend(key, from[key], undefined);
    }
  }

  #items(from: readonly unknown[], to: readonly unknown[]): void {
    const keyed = pairUp(from, to);
    if (!keyed) {
      for (let at = 0; at < Math.max(from.length, to.length); at++) this.#descend(at, from[at], to[at]);
      return;
    }
    const { key, earlier, later } = keyed;
    for (const id of new Set([...later.keys(), ...earlier.keys()])) {
      const [was, is] = [earlier.get(id), later.get(id)];
      // The path already says the key, unless that is all that the item holds.
      const rest = (item: typeof was): unknown => item && merged(item, { [key]: undefined });
      this.#descend([key, id], was && is ? was : rest(was), was && is ? is : rest(is));
    }
  }

  #ignores(key: string): boolean {
    const steps = this.#steps;
    if (steps.length === 0) return key === "apiVersion" || key === "kind";
    if (steps[0] === "metadata") {
      return steps.length === 1
        ? BOOKKEEPING.has(key)
        : steps[1] === "annotations" && HIDDEN_ANNOTATION.test(key);
    }
    const inCondition = steps.length === 3 && steps[0] === "status" && steps[1] === "conditions";
    return inCondition && (key === "lastTransitionTime" || key === "observedGeneration");
  }
}

type ById = Map<string, Record<string, unknown>>;

/** Items by a key that they all have, unless they were reordered, which only indexes can show. */
function pairUp(
  from: readonly unknown[],
  to: readonly unknown[],
): { key: string; earlier: ById; later: ById } | undefined {
  for (const key of ITEM_KEYS) {
    const earlier = byKey(from, key);
    const later = earlier && byKey(to, key);
    if (!earlier || !later) continue;
    const kept = [...later.keys()].filter((id) => earlier.has(id));
    const inOrder = [...earlier.keys()].filter((id) => later.has(id)).every((id, at) => id === kept[at]);
    return inOrder ? { key, earlier, later } : undefined;
  }
  return undefined;
}

function byKey(items: readonly unknown[], key: string): ById | undefined {
  const found: ById = new Map();
  for (const item of items) {
    if (!isRecord(item) || typeof item[key] !== "string" || found.has(item[key])) return undefined;
    found.set(item[key], item);
  }
  return found;
}

function holdsRecords(list: unknown): boolean {
  return Array.isArray(list) && list.some(isRecord);
}

function isEmpty(fields: object): boolean {
  return Object.values(fields).every((value) => value === undefined);
}
