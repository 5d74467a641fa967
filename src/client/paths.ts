import type { Kind } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import { formatRequirements, requirementsOf } from "../wire/selector.ts";
import type { SelectOptions } from "./api.ts";

export type Query = Readonly<Record<string, string | undefined>>;

/** Nearly every name needs no escaping, and testing is quicker than trying. */
const PLAIN = /^\w[\w.-]*$/;

function escaped(text: string): string {
  return PLAIN.test(text) ? text : encodeURIComponent(text);
}

/** One escaped part of a path. A value that would make the path mean something else is refused. */
export function segment(what: string, value: unknown): string {
  if (typeof value === "string" && PLAIN.test(value)) return value;
  if (typeof value === "string" && !/^\.{0,2}$|\/|\p{Cs}/u.test(value)) return encodeURIComponent(value);
  throw new SetpointError(
    `${JSON.stringify(value)} cannot be a ${what}: give text that is not empty, "." or "..", and has no "/".`,
  );
}

export function groupVersionPath({ group, version }: Pick<Kind, "group" | "version">): string {
  return `${group ? `/apis/${segment("group", group)}` : "/api"}/${segment("version", version)}`;
}

export function collectionPath(kind: Kind, namespace: string | undefined): string {
  const within = namespace === undefined ? "" : `/namespaces/${segment("namespace", namespace)}`;
  return `${groupVersionPath(kind)}${within}/${segment("kind's plural", kind.plural)}`;
}

export function withQuery(path: string, query: Query | undefined): string {
  let separator = path.includes("?") ? "&" : "?";
  let full = path;
  for (const key in query) {
    const value = query[key];
    if (value === undefined) continue;
    full += `${separator}${escaped(key)}=${escaped(value)}`;
    separator = "&";
  }
  return full;
}

export function selectorQuery({ labels, fields }: Pick<SelectOptions, "labels" | "fields">): Query {
  return {
    labelSelector: (labels && formatRequirements(requirementsOf(labels))) || undefined,
    fieldSelector: fields || undefined,
  };
}
