import { isSecret } from "../../cache/secrets.ts";
import type { Attempt, Call, Client } from "../../client/api.ts";
import type { Kind } from "../../schema/kind.ts";
import { isRecord, type Stored } from "../../wire/object.ts";
import type { Pass } from "../pass/pass.ts";
import { objectName } from "../record.ts";
import { kindId } from "../wiring.ts";
import { pointerSteps } from "./diff.ts";
import type { Written } from "./journal.ts";

/** `ctx.client`: it keeps to the tenant's namespaces, and what it reads and writes goes in the record. */
export function authorsClient(pass: Pass): Client {
  let earlier: WeakMap<Call, Stored | undefined> | undefined;
  return pass.client.derive({
    beforeSend(call): void {
      pass.tenancy.check(call);
      // By the time of the reply, the cache shows the new version.
      if (call.method !== "GET") (earlier ??= new WeakMap()).set(call, cached(pass, call));
    },
    afterAttempt(call, attempt): void {
      if (call.method === "GET" || call.method === "HEAD") return noteRead(pass, call, attempt);
      const taken =
        attempt.code !== undefined && attempt.code < 300 && (!call.dryRun || pass.wiring.planning);
      const written = taken && describe(call, attempt.reply, earlier?.get(call));
      if (written) pass.journal.wrote(written);
    },
  });
}

function cached({ wiring }: Pass, { kind, name, namespace }: Call): Stored | undefined {
  if (!kind || !name) return undefined;
  const own =
    kindId(kind) === kindId(wiring.controller.kind) ? wiring.primary.get({ name, namespace }) : undefined;
  const view = wiring.views.get(kindId(kind));
  // What a projection left out would look like this write's doing.
  return own ?? (view?.isProjected ? undefined : view?.get({ name, namespace }));
}

function noteRead({ journal }: Pass, { kind, verb, namespace, name }: Call, { code, reply }: Attempt): void {
  if (!kind || verb === "watch" || (code !== 200 && code !== 404)) return;
  const { items, metadata } = (isRecord(reply) ? reply : {}) as Partial<Stored> & { items?: unknown[] };
  const found = verb === "list" ? (items?.length ?? 0) : code === 200 ? 1 : 0;
  const version = verb === "get" ? metadata?.resourceVersion : undefined;
  journal.read({ via: "client", kind: kind.kind, namespace, name, found, version });
}

function describe(call: Call, reply: unknown, before: Stored | undefined): Written | undefined {
  const { kind, verb, namespace, name = "", subresource, method, path, body } = call;
  if (!kind)
    return { action: "sent", object: { kind: "", name: "" }, request: `${method} ${path.split("?", 1)[0]}` };
  const object = { kind: kind.kind, ...(namespace && { namespace }), name };
  if (verb === "deletecollection") {
    const selectors = new URLSearchParams(path.split("?")[1]);
    return { action: "deleted", object: { ...object, name: `* ${[...selectors.values()].join()}`.trim() } };
  }
  const stored = storedIn(reply, kind);
  if (verb === "delete") return { action: "deleted", object, stored: stored ?? before };
  if (subresource && subresource !== "status") {
    return { action: "sent", kind, object, request: subresource, sides: [undefined, fieldsOf(body)] };
  }
  // A review is answered and not stored, and may hold a token.
  if (!stored) return undefined;
  if (verb === "create")
    return { action: "created", kind, object: objectName(stored), stored, sides: [undefined, body] };
  const action = subresource ? "status" : "updated";
  return {
    action,
    kind,
    object,
    before,
    stored,
    sides: sidesOf(action, kind, before, stored, fieldsOf(body)),
  };
}

function storedIn(reply: unknown, { kind }: Kind): Stored | undefined {
  const stored = isRecord(reply) && reply.kind === kind && isRecord(reply.metadata) && reply.metadata.uid;
  return stored ? (reply as unknown as Stored) : undefined;
}

/** What to compare for a write. If the earlier values are unknown, as a Secret's are, it is what was sent. */
export function sidesOf(
  action: Written["action"],
  kind: Kind,
  before: Stored | undefined,
  after: Stored,
  sent: unknown,
): Written["sides"] {
  const blind = isSecret(kind) && before !== undefined && !("type" in before);
  if (!before) return [undefined, sent];
  if (blind) return [{ metadata: before.metadata }, { ...(sent as object), metadata: after.metadata }];
  // The reply also holds whatever others wrote meanwhile, most often to the status.
  const part = ({ status, ...rest }: Stored & { status?: unknown }): object =>
    action === "status" ? { status } : rest;
  return [part(before), part(after)];
}

/** A JSON patch as the fields that it sets, in the way of a merge patch. */
function fieldsOf(body: unknown): unknown {
  if (!Array.isArray(body)) return body;
  const fields: Record<string, unknown> = Object.create(null);
  for (const { op, path, value = null } of body as { op: string; path: string; value?: unknown }[]) {
    if (op === "test") continue;
    const steps = pointerSteps(path);
    let node = fields;
    for (const step of steps.slice(0, -1)) {
      node[step] = Object.assign(Object.create(null), isRecord(node[step]) ? node[step] : {});
      node = node[step] as Record<string, unknown>;
    }
    if (steps.length > 0) node[steps.at(-1) ?? ""] = value;
    else Object.assign(fields, value);
  }
  return fields;
}
