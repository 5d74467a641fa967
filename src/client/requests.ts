import type { OutgoingHttpHeaders } from "node:http";
import type { Kind } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import { stringifyJson } from "../wire/json.ts";
import { isRecord, type KubeObject, merged } from "../wire/object.ts";
import type { Call, RawRequest, SelectOptions, Verb, WriteOptions } from "./api.ts";
import { collectionPath, type Query, segment, withQuery } from "./paths.ts";
import { accept, asObject, asPage, JSON_TYPE } from "./replies.ts";
import type { Scope } from "./scope.ts";
import type { Request } from "./sender.ts";

/** A request about a kind, before it is spelled out. */
export interface Intent {
  readonly verb: Verb;
  readonly kind: Kind;
  readonly options: SelectOptions & WriteOptions;
  readonly name?: string;
  /** The namespace that the body names. */
  readonly namespace?: string;
  readonly query?: Query;
  readonly body?: unknown;
  readonly patchType?: keyof typeof PATCH_TYPES;
  decode?(reply: unknown): unknown;
}

const PATCH_TYPES = {
  json: "application/json-patch+json",
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  apply: "application/apply-patch+yaml",
} as const;

const METHODS: Readonly<Record<Verb, string>> = {
  get: "GET",
  list: "GET",
  watch: "GET",
  create: "POST",
  update: "PUT",
  patch: "PATCH",
  delete: "DELETE",
  deletecollection: "DELETE",
};

/** The server reads an apply as YAML, which refuses these characters or takes them for line breaks. */
const UNSAFE_IN_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

export function callFor(scope: Scope, intent: Intent): Call & { readonly kind: Kind } {
  const { verb, kind, name, options } = intent;
  const { subresource } = options;
  const method = METHODS[verb];
  const dryRun = method !== "GET" && (scope.dryRun || options.dryRun === true);
  const namespace = namespaceFor(scope, intent);
  const ofCollection =
    verb === "list" || verb === "watch" || verb === "deletecollection" || verb === "create";
  let path = collectionPath(kind, namespace);
  if (!ofCollection || subresource !== undefined) path += `/${segment(`name of ${kind.kind}`, name)}`;
  if (subresource !== undefined) path += `/${segment("subresource", subresource)}`;

  let { body } = intent;
  if (method === "DELETE") {
    // When a delete has a body, the server ignores dryRun in the query.
    if (dryRun) body = { ...(body as object), dryRun: ["All"] };
  } else if (method !== "GET") {
    const fieldManager = options.fieldManager ?? scope.fieldManager;
    const fieldValidation = intent.patchType === "apply" ? undefined : options.fieldValidation;
    path = withQuery(path, { fieldManager, fieldValidation, dryRun: dryRun ? "All" : undefined });
  }
  path = withQuery(path, intent.query);
  const metadataOnly = method === "GET" && options.metadataOnly === true;
  return { method, path, verb, kind, namespace, name, subresource, body, dryRun, metadataOnly };
}

export function requestFor(scope: Scope, intent: Intent): Request {
  const call = callFor(scope, intent);
  const { kind, metadataOnly } = call;
  const isList = call.verb === "list";
  const headers: OutgoingHttpHeaders = { accept: accept(metadataOnly, isList ? "List" : "") };
  let body: string | undefined;
  if (call.body !== undefined) {
    headers["content-type"] = intent.patchType ? PATCH_TYPES[intent.patchType] : JSON_TYPE;
    body = stringifyJson(call.body);
    if (intent.patchType === "apply") body = body.replace(UNSAFE_IN_YAML, escapeCharacter);
  }
  const decode = (reply: unknown): unknown =>
    intent.decode ? intent.decode(reply) : (isList ? asPage : asObject)(reply, kind, metadataOnly);
  return { call, headers, body, signal: intent.options.signal, decode };
}

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function namespaceFor(scope: Scope, { verb, kind, name, namespace, options }: Intent): string | undefined {
  if (!kind.namespaced || (options.allNamespaces && (verb === "list" || verb === "watch"))) return undefined;
  if (namespace && options.namespace !== undefined && options.namespace !== namespace) {
    throw new SetpointError(
      `${kind.kind} ${JSON.stringify(name ?? "")} has the namespace ${JSON.stringify(namespace)}, but ${JSON.stringify(options.namespace)} was asked for: make them agree, or leave one out.`,
    );
  }
  return options.namespace ?? (namespace || scope.namespace);
}

/** The parts of an intent that come from a whole object. */
export function objectIntent(
  kind: Kind,
  object: unknown,
): Pick<Intent, "kind" | "name" | "namespace" | "body"> {
  if (!isRecord(object)) throw new SetpointError(`A ${kind.kind} must be an object: pass one with metadata.`);
  const given = object as Partial<KubeObject>;
  const body = merged(given, {
    apiVersion: given.apiVersion ?? kind.apiVersion,
    kind: given.kind ?? kind.kind,
  });
  if (body.apiVersion !== kind.apiVersion || body.kind !== kind.kind) {
    throw new SetpointError(
      `The object is ${JSON.stringify(`${body.apiVersion} ${body.kind}`)}, not "${kind.apiVersion} ${kind.kind}": pass the kind that it is.`,
    );
  }
  return { kind, name: given.metadata?.name, namespace: given.metadata?.namespace, body };
}

export function rawRequest(scope: Scope, raw: RawRequest): Request {
  if (!/^\/[!-"$-~]*$/.test(raw.path)) {
    throw new SetpointError(
      `${JSON.stringify(raw.path)} is not a path: start it with "/", and escape names with encodeURIComponent.`,
    );
  }
  const method = (raw.method ?? "GET").toUpperCase();
  const dryRun = scope.dryRun && method !== "GET" && method !== "HEAD";
  const path = withQuery(raw.path, dryRun ? { ...raw.query, dryRun: "All" } : raw.query);
  const body = dryRun && method === "DELETE" ? { ...(raw.body as object), dryRun: ["All"] } : raw.body;
  const headers: OutgoingHttpHeaders = { accept: `${JSON_TYPE}, */*` };
  if (body !== undefined) {
    headers["content-type"] = method === "PATCH" ? PATCH_TYPES[patchTypeOf(body)] : JSON_TYPE;
  }
  for (const [name, value] of Object.entries(raw.headers ?? {})) headers[name.toLowerCase()] = value;
  const call = { method, path, body, dryRun, metadataOnly: false };
  const { signal, bytes } = raw;
  return { call, headers, body: body === undefined ? undefined : stringifyJson(body), signal, bytes };
}

export function patchTypeOf(patch: unknown): "json" | "merge" {
  return Array.isArray(patch) ? "json" : "merge";
}
