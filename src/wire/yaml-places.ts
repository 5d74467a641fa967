import { isMap, isScalar, isSeq, type ParsedNode } from "yaml";
import { parseSyntax } from "./yaml-syntax.ts";

/** The keys and indexes that lead to a field. */
export type FieldPath = readonly (string | number)[];

/**
 * Finds fields in one document of a text, which starts at `base`. The syntax tree is built again when it
 * is first needed, since keeping every document's would cost each reader that never asks.
 */
export function offsetFinder(text: string, index: number, base: number): (path: FieldPath) => number {
  let root: ParsedNode | null | undefined;
  return (path) => {
    if (root === undefined) root = treeOf(text, index);
    let [node, offset] = [root, root?.range[0] ?? 0];
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.findLast(({ key }) => isScalar(key) && key.source === String(step))
        : undefined;
      const item = isSeq(node) && typeof step === "number" ? node.items[step] : undefined;
      const found = pair?.key ?? item;
      if (!found) break;
      [node, offset] = [pair ? pair.value : found, found.range[0]];
    }
    return base + offset;
  };
}

function treeOf(text: string, index: number): ParsedNode | null {
  try {
    const refuse = (): never => {
      throw new RangeError("No syntax tree");
    };
    return parseSyntax(text, refuse)[index]?.contents ?? null;
  } catch {
    // JSON may be longer than the YAML parser takes. Its first line then stands for all of it.
    return null;
  }
}

/** As `lineAt`, for many offsets in one text. */
export function lineFinder(text: string): (offset: number) => number {
  let ends: number[] | undefined;
  return (offset) => {
    ends ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ends[middle] as number) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}
