import type { Verb } from "./api.ts";

/** What a request line asks for. A path such as /version has only the first two fields. */
export interface Target {
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  readonly verb?: Verb;
  readonly group?: string;
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
}

const WRITES: Readonly<Record<string, Verb>> = {
  POST: "create",
  PUT: "update",
  PATCH: "patch",
  DELETE: "delete",
};

/** Reads a request line as the API server does. */
export function parseTarget(method: string, url: string): Target {
  const mark = url.includes("?") ? url.indexOf("?") : url.length;
  const path = url.slice(0, mark);
  const query = Object.fromEntries(new URLSearchParams(url.slice(mark + 1)));
  const [root, ...parts] = path.split("/").filter(Boolean).map(decode);
  const group = root === "api" ? "" : root === "apis" ? parts.shift() : undefined;
  parts.shift();
  const legacyWatch = parts[0] === "watch" && parts.shift() !== undefined;
  if (group === undefined || parts.length === 0) return { path, query };
  const inNamespace =
    parts[0] === "namespaces" && parts.length > 2 && !["status", "finalize"].includes(parts[2] ?? "");
  const namespace = inNamespace ? parts.splice(0, 2)[1] : undefined;
  const [resource, name, subresource] = parts;
  const watches = legacyWatch || (!name && query.watch !== undefined && !/^(false|0)$/i.test(query.watch));
  const write = Object.hasOwn(WRITES, method) ? WRITES[method] : undefined;
  const verb =
    write === "delete" && !name ? "deletecollection" : (write ?? (watches ? "watch" : name ? "get" : "list"));
  return { path, query, verb, group, resource, subresource, namespace, name };
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
