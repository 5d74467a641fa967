import { SetpointError } from "./errors.ts";
import { setField } from "./object.ts";

const MAX_DEPTH = 200;

/** A copy as JSON would carry it, with sorted keys. What JSON would lose in silence is an error. */
export function plainJson(value: unknown, what: string): unknown {
  return copy(value, [what]);
}

function copy(value: unknown, path: (string | number)[]): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) refuse(path, `is ${value}`);
  if (typeof value === "function" || typeof value === "symbol") refuse(path, `is a ${typeof value}`);
  // The server stores half a surrogate pair as U+FFFD, and -0 as 0.
  if (typeof value === "string") return value.toWellFormed();
  // A small bigint comes back from the server as a number, and must compare equal to it.
  if (typeof value === "bigint" && Number.isSafeInteger(Number(value))) return Number(value);
  if (typeof value !== "object" || value === null) return value === 0 ? 0 : value;
  if (path.length > MAX_DEPTH) refuse(path.slice(0, 6), `is circular, or nested more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) {
    return Array.from(value, (item, at) =>
      item === undefined ? refuse([...path, at], "is undefined") : below(item, at, path),
    );
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    if (value instanceof Date || value instanceof URL) return value.toJSON();
    if (value instanceof Promise) refuse(path, "is a Promise that was not awaited");
    if (value instanceof Map || value instanceof Set || ArrayBuffer.isView(value)) {
      refuse(path, `is a ${value.constructor.name}`);
    }
  }
  const fields: Record<string, unknown> = {};
  for (const key of sortedKeys(value)) {
    const item: unknown = value[key as keyof object];
    if (item !== undefined) setField(fields, key, below(item, key, path));
  }
  return fields;
}

/** Most are in order already, and sorting allocates. */
function sortedKeys(fields: object): string[] {
  const keys = Object.keys(fields);
  return keys.every((key, at) => at === 0 || (keys[at - 1] as string) < key) ? keys : keys.sort();
}

function below(item: unknown, step: string | number, path: (string | number)[]): unknown {
  path.push(step);
  const copied = copy(item, path);
  path.pop();
  return copied;
}

function refuse(path: readonly (string | number)[], problem: string): never {
  throw new SetpointError(`${path.join(".")} ${problem}, which JSON cannot hold. Give a plain value.`);
}
