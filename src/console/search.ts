import type { Shelf } from "./inventory.ts";
import type { Health, ResourcePage, Summary } from "./model.ts";
import { tallyOf } from "./operators.ts";

export interface Filter {
  readonly words: string;
  readonly types: readonly string[];
  readonly namespace: string;
  readonly health: string;
  readonly offset: number;
}

const WORST_FIRST: readonly Health[] = ["failed", "progressing", "terminating", "paused", "ready", "unknown"];
const PAGE = 50;

/** One page, so that the browser's work does not grow with the cluster. */
export function search(
  shelves: ReadonlyMap<string, Shelf>,
  { words, types, namespace, health, offset }: Filter,
): ResourcePage {
  const wanted = words.toLowerCase().match(/\S+/g) ?? [];
  const [matches, namespaces] = [[] as Summary[], new Set<string>()];
  for (const [type, { items }] of shelves) {
    if (types.length > 0 && !types.includes(type)) continue;
    for (const { summary, text } of items.values()) {
      if (summary.namespace) namespaces.add(summary.namespace);
      if ((!namespace || summary.namespace === namespace) && wanted.every((word) => text.includes(word)))
        matches.push(summary);
    }
  }
  const keyed = matches
    .filter((each) => !health || each.health === health)
    .map(
      (each) =>
        [
          `${WORST_FIRST.indexOf(each.health)} ${each.namespace ?? ""} ${each.name} ${each.kind}`,
          each,
        ] as const,
    )
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    items: keyed.slice(offset, offset + PAGE).map(([, each]) => each),
    total: keyed.length,
    tally: tallyOf(matches),
    namespaces: [...namespaces].sort(),
  };
}
