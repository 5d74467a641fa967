import { randomUUID } from "node:crypto";
import { keyOf } from "../../cache/store.ts";
import type { Call } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { titleOf } from "../../runtime/record.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { childName } from "../../wire/names.ts";
import { isRecord, type Stored } from "../../wire/object.ts";
import { timestamp } from "../../wire/time.ts";
import { patched } from "./patches.ts";

type WithStatus = Stored & { readonly status?: unknown };

/** What one reconcile would by now have done to an object. */
interface Prop {
  readonly kind: Kind;
  /** Absent if it would have been deleted. */
  readonly object: WithStatus | undefined;
  /** The server has nothing of this name, or has what would have been deleted. */
  readonly imagined: boolean;
}

/** The writes of one planned reconcile, so that its later reads and writes find them. */
export class Stage {
  /** The titles of objects whose writes the server could not try. */
  readonly unchecked = new Set<string>();
  readonly #props = new Map<string, Prop>();
  readonly #coming: ReadonlySet<string>;

  /** `coming` names the resources that the cluster will serve once this version's CRDs are installed. */
  constructor(coming: ReadonlySet<string>) {
    this.#coming = coming;
  }

  find(kind: Kind, where: { readonly namespace?: string; readonly name: string }): Prop | undefined {
    return this.#props.get(idOf(kind, where));
  }

  /** Some real objects of a kind as they would now be, with those that would have joined them. */
  overlay(kind: Kind, real: readonly Stored[], belongs: (object: Stored) => boolean): Stored[] {
    const staged = [...this.#props.values()].flatMap((prop) =>
      prop.object && resourceName(prop.kind) === resourceName(kind) && belongs(prop.object)
        ? [prop.object]
        : [],
    );
    const untouched = real.filter(({ metadata }) => !this.find(kind, metadata));
    return [...untouched, ...staged].sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1));
  }

  willServe(kind: Kind): boolean {
    const crd = this.#props.get(`customresourcedefinitions.apiextensions.k8s.io ${resourceName(kind)}`);
    return this.#coming.has(resourceName(kind)) || crd?.object !== undefined;
  }

  /** Takes a dry run's reply. The server knew nothing of the earlier ones, so they are put into it. */
  take(call: Call, code: number, reply: unknown): void {
    const { kind, verb, namespace, subresource } = call;
    if (!kind || !isRecord(reply) || (subresource && subresource !== "status")) return;
    const { name = call.name, uid } = (reply.metadata ?? {}) as Partial<Stored["metadata"]>;
    if (name === undefined) return;
    const id = idOf(kind, { namespace, name });
    const earlier = this.#props.get(id);
    if (verb === "delete") return void this.#props.set(id, { kind, object: undefined, imagined: true });
    if (!uid) return;
    if (earlier?.object)
      Object.assign(reply, withEarlier(call, earlier.object, reply as unknown as WithStatus));
    const imagined = code === 201 || earlier?.imagined === true;
    this.#props.set(id, { kind, object: structuredClone(reply) as unknown as Stored, imagined });
  }

  /** The reply that a refused write would have had, if it was refused only for want of an earlier one. */
  imagine(call: Call, error: unknown): { readonly reply: Stored | undefined } | undefined {
    const { kind, verb, namespace, name, subresource, body } = call;
    if (!kind || (subresource && subresource !== "status") || !isApiError(error, 400, 403, 404, 409, 422))
      return undefined;
    const own = name === undefined ? undefined : this.find(kind, { namespace, name });
    const creating = verb === "create" || /[?&]force=/.test(call.path);
    const aboutIdentity = [404, 409].includes(error.code) || error.message.includes("metadata.uid");
    const explained = (own?.imagined && aboutIdentity) || this.#lacks(kind, error.reason, error.message);
    if (!explained || (own?.object ? verb === "create" : !creating)) return undefined;

    let reply: Stored | undefined;
    if (own?.object && verb !== "delete") reply = edited(call, own.object);
    else if (!own?.object) reply = newborn(kind, namespace, body as Stored);
    const where = { namespace, name: reply?.metadata.name ?? name ?? "" };
    this.#props.set(idOf(kind, where), { kind, object: structuredClone(reply), imagined: true });
    this.unchecked.add(titleOf({ kind: kind.kind, ...where }));
    return { reply };
  }

  /** Whether a refusal names something that this reconcile would have made: a namespace, a role, a CRD. */
  #lacks(kind: Kind, reason: string, message: string): boolean {
    if (reason === "KindNotFound") return this.willServe(kind);
    return [...this.#props.values()].some(({ kind: made, object, imagined }) =>
      [resourceName(made), made.kind.toLowerCase()].some(
        (noun) =>
          imagined && object && message.toLowerCase().includes(`${noun} "${object.metadata.name}" not found`),
      ),
    );
  }
}

function idOf(
  kind: Kind,
  { namespace, name }: { readonly namespace?: string; readonly name: string },
): string {
  return `${resourceName(kind)} ${keyOf({ namespace: kind.namespaced ? namespace : undefined, name })}`;
}

function newborn({ apiVersion, kind }: Kind, namespace: string | undefined, body: Stored): Stored {
  const { name = childName(`${body.metadata.generateName}xxxxx`) } = body.metadata as Partial<
    Stored["metadata"]
  >;
  const identity = {
    name,
    namespace,
    uid: randomUUID(),
    resourceVersion: "",
    creationTimestamp: timestamp(),
  };
  return patched({}, { ...body, apiVersion, kind, metadata: { ...body.metadata, ...identity } }) as Stored;
}

function edited({ verb, body }: Call, object: Stored): Stored {
  const { uid, resourceVersion, creationTimestamp } = object.metadata;
  return patched(patched(verb === "update" ? {} : object, body), {
    metadata: { uid, resourceVersion, creationTimestamp },
  }) as Stored;
}

/** A write to the status leaves the rest, and any other leaves the status. */
function withEarlier(call: Call, earlier: WithStatus, reply: WithStatus): WithStatus {
  if (call.subresource) return { ...earlier, status: reply.status };
  const whole = call.verb !== "patch" || /[?&]force=/.test(call.path);
  return whole ? { ...reply, status: earlier.status } : edited(call, earlier);
}
