// Helm sends objects that a server-side apply refuses, or that others are meant to complete.
import { stringifyJson } from "../../../wire/json.ts";
import { isRecord, type UnknownObject } from "../../../wire/object.ts";

const FAULT = /(?:^|: |\s)(\.\S.*?: (?:field not declared in schema|duplicate entries for key \[.*\]))\.?$/gm;
const PARTS = /^(\..*?): (?:field not declared in schema|duplicate entries for key \[(.*)\])$/;
const ITEM = /^\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\]/;
const KEY = /(\w*)=(?:"((?:[^"\\]|\\.)*)"|([^,]*))/g;

/** The unknown fields and repeated list items that the server's refusal of an apply names. */
export function faultsIn(message: string): string[] {
  if (!message.includes("failed to create typed patch object")) return [];
  return [...message.matchAll(FAULT)].map(([, fault = ""]) => fault);
}

/** The part of an object that can be held against drift. */
export function applicable(object: UnknownObject, faults: readonly string[]): UnknownObject {
  const own = withoutBlanks({ ...object, status: undefined }) as UnknownObject;
  const isAggregated = own.kind === "ClusterRole" && own.aggregationRule !== undefined;
  return faults.reduce(withoutFault, isAggregated ? { ...own, rules: undefined } : own);
}

/** A template leaves a null wherever it prints nothing after a key, and a blank `caBundle` for an injector. */
function withoutBlanks(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutBlanks);
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(
    ([key, item]) => item !== null && !(key === "caBundle" && (item === "" || item === "Cg==")),
  );
  return Object.fromEntries(fields.map(([key, item]) => [key, withoutBlanks(item)]));
}

function withoutFault(object: UnknownObject, fault: string): UnknownObject {
  const [, path, key] = PARTS.exec(fault) ?? [];
  if (path === undefined) return object;
  return changed(object, path, (value) =>
    key === undefined ? undefined : withoutRepeats(value, key),
  ) as UnknownObject;
}

/** Every item of a list on the way is changed, for they share a schema. */
function changed(value: unknown, path: string, change: (found: unknown) => unknown): unknown {
  if (path === "") return change(value);
  if (Array.isArray(value))
    return ITEM.test(path) ? value.map((item) => changed(item, path.replace(ITEM, ""), change)) : value;
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(([key, item]) => {
    const rest = path.slice(key.length + 1);
    const isOnPath = path.startsWith(`.${key}`) && /^($|[.[])/.test(rest);
    return [key, isOnPath ? changed(item, rest, change) : item];
  });
  return Object.fromEntries(fields.filter(([, item]) => item !== undefined));
}

/** None of the repeats is held: two ports of one number may both be needed, for their names. */
function withoutRepeats(list: unknown, key: string): unknown {
  if (!Array.isArray(list)) return list;
  const fields = [...key.matchAll(KEY)].map(([, name = "", text, bare]) => ({ name, value: text ?? bare }));
  // The key includes defaults, such as a port's protocol.
  const repeats = list.filter((item: unknown) =>
    fields.every(({ name, value }) => {
      const field = (isRecord(item) ? item[name] : item) ?? value;
      return (typeof field === "string" ? field : stringifyJson(field)) === value;
    }),
  );
  return repeats.length > 1 ? list.filter((item) => !repeats.includes(item)) : list;
}
