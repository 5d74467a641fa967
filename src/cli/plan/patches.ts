// Near enough to the server's patching for an object that exists only in a plan, where it cannot be asked.
import { pointerSteps } from "../../runtime/seeing/diff.ts";
import { isRecord } from "../../wire/object.ts";

interface Operation {
  readonly op: string;
  readonly path: string;
  readonly value?: unknown;
}

/** Applies a JSON patch's add, replace and remove, or else merges as RFC 7386 does. */
export function patched(object: unknown, patch: unknown): unknown {
  return Array.isArray(patch) ? (patch as Operation[]).reduce(operated, object) : merged(object, patch);
}

function merged(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const fields = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) fields.delete(key);
    else if (value !== undefined) fields.set(key, merged(fields.get(key), value));
  }
  return Object.fromEntries(fields);
}

function operated(object: unknown, { op, path, value }: Operation): unknown {
  if (!["add", "replace", "remove"].includes(op)) return object;
  const edit = (node: unknown, [step, ...rest]: string[]): unknown => {
    if (step === undefined) return value;
    const last = rest.length === 0;
    if (Array.isArray(node)) {
      const at = step === "-" ? node.length : Number(step);
      if (last && op === "remove") return node.toSpliced(at, 1);
      return node.toSpliced(at, last && op === "add" ? 0 : 1, edit(node[at], rest));
    }
    const fields = new Map(Object.entries(isRecord(node) ? node : {}));
    if (last && op === "remove") fields.delete(step);
    else fields.set(step, edit(fields.get(step), rest));
    return Object.fromEntries(fields);
  };
  return edit(object, pointerSteps(path));
}
