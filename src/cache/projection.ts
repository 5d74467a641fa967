import { isDeepStrictEqual } from "node:util";
import { isRecord, type Stored } from "../wire/object.ts";
import type { Change } from "./mirror.ts";
import { withoutLastApplied } from "./secrets.ts";

/** The fields to keep under each key; `true` keeps them all. */
type Mask = Map<string, Mask | true>;

/** These change with every part of the object, so they are kept only when they are named. */
const ON_REQUEST = ["managedFields", "generation"];

/** Cuts objects down to their metadata and some fields. */
export class Projection {
  readonly paths: readonly string[];
  readonly #mask: Mask = new Map();

  constructor(paths: readonly string[]) {
    this.paths = paths;
    for (const path of paths) include(this.#mask, path.split("."));
  }

  /** Whether the server need send nothing but metadata. */
  get isMetadataOnly(): boolean {
    return [...this.#mask.keys()].every((key) => key === "metadata");
  }

  of({ apiVersion, kind, metadata, ...fields }: Stored): Stored {
    const named = this.#mask.get("metadata");
    const kept = Object.entries(withoutLastApplied(metadata)).flatMap(([key, value]) => {
      const mask = named === true || !ON_REQUEST.includes(key) || named?.get(key);
      return mask ? [[key, pick(value, mask)]] : [];
    });
    const rest = pick(fields, this.#mask) as object;
    return { apiVersion, kind, metadata: Object.fromEntries(kept) as Stored["metadata"], ...rest };
  }

  /** Whether a change shows in the projection, other than as a new resourceVersion. */
  shows({ type, object, previous, overlaid }: Change): boolean {
    if (type !== "changed" || !previous || overlaid) return true;
    try {
      const [before, after] = [this.of(previous), this.of(object)];
      const { resourceVersion } = after.metadata;
      return !isDeepStrictEqual({ ...before, metadata: { ...before.metadata, resourceVersion } }, after);
    } catch (error) {
      // Nested too deeply to compare.
      if (error instanceof RangeError) return true;
      throw error;
    }
  }
}

function include(mask: Mask, [key = "", ...rest]: readonly string[]): void {
  const below = mask.get(key) ?? new Map<string, Mask | true>();
  mask.set(key, rest.length === 0 || below);
  if (rest.length > 0 && below !== true) include(below, rest);
}

function pick(value: unknown, mask: Mask | true): unknown {
  if (mask === true) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, mask));
  if (!isRecord(value)) return value;
  const kept: [string, unknown][] = [];
  for (const [key, below] of mask) if (Object.hasOwn(value, key)) kept.push([key, pick(value[key], below)]);
  return Object.fromEntries(kept);
}
