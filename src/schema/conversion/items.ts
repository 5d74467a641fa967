import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { isRecord } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";
import { LIST_KEYS, type Node } from "../node.ts";

/** The same for equal values, whatever the order of their keys. */
export function hashOf(value: unknown): string {
  return digest(stringifyJson(plainJson(value, "the object")), 12);
}

/** The fields that tell a list's items apart. With none, an item is known by its whole content. */
export function keysOf(node: Node | undefined, list: readonly unknown[]): readonly string[] {
  const named = list.every((item) => isRecord(item) && typeof item.name === "string");
  return node?.[LIST_KEYS] ?? (named ? ["name"] : []);
}

/** A name for each item that stays the same when others are added, removed or moved. */
export function idsOf(list: readonly unknown[], keys: readonly string[]): string[] {
  const counts = new Map<string, number>();
  return list.map((item) => {
    const hash = hashOf(keys.length > 0 && isRecord(item) ? keys.map((key) => item[key] ?? null) : item);
    const count = counts.get(hash) ?? 0;
    counts.set(hash, count + 1);
    return count === 0 ? hash : `${hash}-${count}`;
  });
}

function resembles(item: unknown, whole: unknown): boolean {
  if (!isRecord(item) || !isRecord(whole)) return item === whole;
  return Object.keys(item).every((key) => Array.isArray(item[key]) || resembles(item[key], whole[key]));
}

/** For each item of `seen`, the index of the original that it came from; absent if one has none. */
export function pairing(
  original: readonly unknown[],
  seen: readonly unknown[],
  keys: readonly string[],
): number[] | undefined {
  const places = new Map(idsOf(original, keys).map((id, at) => [id, at]));
  const byId = idsOf(seen, keys).map((id) => places.get(id) ?? -1);
  if (!byId.includes(-1)) return byId;
  if (original.length === seen.length) return seen.map((_, at) => at);
  const found: number[] = [];
  for (const [at, item] of original.entries()) {
    if (found.length < seen.length && resembles(seen[found.length], item)) found.push(at);
  }
  return found.length === seen.length ? found : undefined;
}
