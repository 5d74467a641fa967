// What a conversion would lose, recorded so that it can be put back after someone has edited the rest.
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { parseJson } from "../../wire/json.ts";
import { isRecord } from "../../wire/object.ts";
import { defined, type Node } from "../node.ts";
import { hashOf, idsOf, keysOf, pairing } from "./items.ts";
import { memberOf } from "./shape.ts";

type Segment = string | { readonly keys: readonly string[]; readonly id: string };
type Container = Record<string | number, unknown>;

/** One difference between an object and what a round trip makes of it. */
export interface Kept {
  readonly path: readonly Segment[];
  /** The original value; absent if there was none. */
  readonly value?: unknown;
  /** The hash of what the round trip leaves there; absent if it leaves nothing. */
  readonly seen?: string;
  /** The value is an item that the list at the path had at this index. */
  readonly index?: number;
  /** The list at the path had its items in this order. */
  readonly order?: { readonly keys: readonly string[]; readonly ids: readonly string[] };
}

function inList(node: Node | undefined, original: unknown[], seen: unknown[], path: Kept["path"]): Kept[] {
  const keys = keysOf(node, seen);
  const places = pairing(original, seen, keys);
  if (!places) return [{ path, value: original, seen: hashOf(seen) }];
  const items = idsOf(seen, keys).map((id, at) => ({ id, item: seen[at], place: places[at] ?? at }));
  const kept = items.flatMap(({ id, item, place }) =>
    differences(node?.items, original[place], item, [...path, { keys, id }]),
  );
  const sorted = items.toSorted((a, b) => a.place - b.place);
  if (sorted.some((each, at) => each !== items[at]))
    kept.push({ path, order: { keys, ids: sorted.map(({ id }) => id) } });
  const paired = new Set(places);
  return [...kept, ...original.flatMap((value, index) => (paired.has(index) ? [] : { path, index, value }))];
}

/** What turns `seen` back into `original`. A list's own changes come after those within its items. */
export function differences(
  node: Node | undefined,
  original: unknown,
  seen: unknown,
  path: Kept["path"] = [],
): Kept[] {
  if (isDeepStrictEqual(original, seen)) return [];
  if (Array.isArray(original) && Array.isArray(seen)) return inList(node, original, seen, path);
  if (!isRecord(original) || !isRecord(seen))
    return [defined({ path, value: original, seen: seen === undefined ? undefined : hashOf(seen) })];
  return [...new Set([...Object.keys(original), ...Object.keys(seen)])]
    .sort()
    .flatMap((key) => differences(memberOf(node, key), own(original, key), own(seen, key), [...path, key]));
}

function own(container: unknown, key: string | number): unknown {
  const found = typeof container === "object" && container !== null && Object.hasOwn(container, key);
  return found ? (container as Container)[key] : undefined;
}

function put(container: Container, key: string | number, value: unknown): void {
  // Assignment would treat "__proto__" as the prototype.
  if (value === undefined) delete container[key];
  else Object.defineProperty(container, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Finds the keys and indexes that a path stands for in the value. */
function locator(root: unknown): (path: Kept["path"]) => (string | number)[] | undefined {
  const lists = new Map<unknown, Map<string, number>>();
  const indexOf = (list: unknown, { keys, id }: Exclude<Segment, string>): number | undefined => {
    if (!Array.isArray(list)) return undefined;
    if (!lists.has(list)) lists.set(list, new Map(idsOf(list, keys).map((each, at) => [each, at])));
    return lists.get(list)?.get(id);
  };
  return (path) => {
    const steps: (string | number)[] = [];
    let value = root;
    for (const segment of path) {
      const step =
        typeof segment !== "string" ? indexOf(value, segment) : isRecord(value) ? segment : undefined;
      if (step === undefined) return undefined;
      steps.push(step);
      value = own(value, step);
    }
    return steps;
  };
}

function reordered(list: unknown[], before: unknown[], { keys, ids }: NonNullable<Kept["order"]>): unknown[] {
  const ranks = new Map(ids.map((id, rank) => [id, rank]));
  const rankAt = idsOf(before, keys).map((id) => ranks.get(id) ?? ids.length);
  return list
    .map((item, at) => ({ item, rank: rankAt[at] ?? ids.length }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

/** The value to have at the entry's path, which holds `before` as converted and `now` after earlier entries. */
function merged({ value, seen, index, order }: Kept, before: unknown, now: unknown): unknown {
  if (index !== undefined) return Array.isArray(now) ? now.toSpliced(index, 0, value ?? null) : now;
  if (order) return Array.isArray(now) && Array.isArray(before) ? reordered(now, before, order) : now;
  if (seen === (before === undefined ? undefined : hashOf(before))) return value;
  // Someone has added the object that held only what their version lacks.
  return seen === undefined && isRecord(value) && isRecord(now) ? { ...value, ...now } : now;
}

/** A copy with the kept values put back, wherever nobody has since changed what stood in for them. */
export function restored<T>(converted: T, kept: readonly Kept[]): T {
  const result = structuredClone(converted);
  const locate = locator(converted);
  for (const entry of kept) {
    const steps = locate(entry.path);
    const last = steps?.at(-1);
    if (!steps || last === undefined) continue;
    const parent = steps.slice(0, -1).reduce<unknown>(own, result);
    if (typeof last === "number" ? !Array.isArray(parent) : !isRecord(parent)) continue;
    const value = merged(entry, steps.reduce<unknown>(own, converted), own(parent, last));
    if (value !== undefined || typeof last === "string")
      put(parent as Container, last, structuredClone(value));
  }
  return result;
}

/** Reads the annotation's text. Anyone who can write the object can write that, so nonsense counts as nothing. */
export function keptReader(): (text: string) => readonly Kept[] {
  const keys = z.array(z.string());
  const schema = z.array(
    z.object({
      path: z.array(z.union([z.string(), z.object({ keys, id: z.string() })])),
      value: z.unknown().optional(),
      seen: z.string().optional(),
      index: z.int().min(0).optional(),
      order: z.object({ keys, ids: keys }).optional(),
    }),
  );
  return (text) => {
    try {
      const kept = schema.parse(parseJson(text));
      // It throws for what is nested too deeply to handle.
      hashOf(kept);
      return kept;
    } catch {
      return [];
    }
  };
}
