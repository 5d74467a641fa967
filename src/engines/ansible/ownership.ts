// Makes what a role creates its parent's, as Operator SDK's proxy does.
import { isApiError } from "../../client/errors.ts";
import { isChildOf, PARENT_ANNOTATION } from "../../runtime/children/marks.ts";
import type { Context } from "../../runtime/context.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { isRecord, type ObjectMeta, type OwnerReference, type Stored } from "../../wire/object.ts";
import type { GatewayRequest } from "../gateway/index.ts";
import type { Dependents } from "./dependents.ts";

/** For children that an owner reference cannot reach. */
const PRIMARY = "operator-sdk/primary-resource";
const PRIMARY_TYPE = "operator-sdk/primary-resource-type";

export interface Family {
  readonly ctx: Context;
  readonly kind: Kind;
  readonly parent: Stored;
  /** The kinds that it may have children of. */
  readonly owns: readonly Kind[];
  readonly dependents: Dependents;
}

/** Follows one run's requests. */
export class Ownership {
  /** An object that the run used, and that the garbage collector is about to delete. */
  doomed: string | undefined;
  readonly #family: Family;
  readonly #marks: ReturnType<Context["childMarks"]>;
  /** Children that Operator SDK made, which lack the marks that get them watched. By UID. */
  readonly #unmarked = new Map<string, { readonly kind: Kind; readonly child: Stored }>();

  constructor(family: Family) {
    this.#family = family;
    this.#marks = family.ctx.childMarks();
  }

  /** The body to send. An object that someone else made is changed as the role says, and never taken. */
  async amend(request: GatewayRequest): Promise<unknown> {
    const { verb, kind, namespace, name = "", patchType, body } = request;
    // A replace or an apply would drop the marks that it did not repeat.
    const whole = verb === "update" || patchType === "apply";
    if (!this.#concerns(request) || !isRecord(body) || !(whole || verb === "create")) return body;
    const { client } = this.#family.ctx;
    const existing = whole ? await client.find(kind, name, { namespace, metadataOnly: true }) : undefined;
    if (existing && !this.#isMarked(existing)) return body;
    const given = (isRecord(body.metadata) ? body.metadata : {}) as ObjectMeta;
    // A role removes the reference from what must outlive its parent.
    const owned = !existing || this.#ownersIn(existing).length > 0;
    return { ...body, metadata: this.#marked(given, namespace, owned) };
  }

  observe(request: GatewayRequest, reply: unknown): void {
    const { verb, kind, name, dryRun } = request;
    if (!this.#concerns(request) || dryRun || !isRecord(reply)) return;
    const { dependents, parent } = this.#family;
    const object =
      reply.kind === kind.kind && isRecord(reply.metadata) ? (reply as unknown as Stored) : undefined;
    if (verb === "delete" && !object?.metadata.deletionTimestamp) return dependents.deleted(kind, request);
    if (!object) return;
    const { uid, annotations } = object.metadata;
    const owners = this.#ownersIn(object);
    const named = Object.entries(this.#primary()).every(([key, value]) => annotations?.[key] === value);
    if (this.#isMarked(object)) {
      this.#unmarked.delete(uid);
      if (verb !== "get") dependents.wrote(kind, object);
    } else if (named || owners.some((owner) => owner.uid === parent.metadata.uid)) {
      this.#unmarked.set(uid, { kind, child: object });
    } else if (owners.length > 0) {
      this.doomed = `${kind.kind} "${name}"`;
    }
  }

  /** Marks the children from before Setpoint that the run came across. */
  async adopt(): Promise<void> {
    const { ctx, dependents } = this.#family;
    for (const { kind, child } of this.#unmarked.values()) {
      const { name, namespace, uid } = child.metadata;
      try {
        const reply = await ctx.client.patch(
          kind,
          name,
          { metadata: { ...this.#marks, uid } },
          { namespace },
        );
        if (this.#isMarked(reply)) dependents.wrote(kind, reply);
      } catch (error) {
        if (!isApiError(error, 404, 409, 422)) throw error;
      }
    }
  }

  #concerns({ kind, subresource }: GatewayRequest): boolean {
    return !subresource && this.#family.owns.some((each) => resourceName(each) === resourceName(kind));
  }

  #isMarked(object: Stored): boolean {
    const claim = object.metadata.annotations?.[PARENT_ANNOTATION];
    const [operator, controller] = claim?.split("/") ?? [];
    return (
      claim === this.#marks.annotations[PARENT_ANNOTATION] &&
      isChildOf(object, this.#family.parent.metadata.uid, `${operator}/${controller}`)
    );
  }

  /** Its references to the parent, or to an earlier one of the same name. */
  #ownersIn({ metadata: { ownerReferences = [], namespace } }: Stored): OwnerReference[] {
    const { kind, parent } = this.#family;
    const isParent = (owner: OwnerReference): boolean =>
      owner.kind === kind.kind &&
      owner.name === parent.metadata.name &&
      owner.apiVersion.replace(/\/?[^/]*$/, "") === kind.group;
    return this.#isNear(namespace) ? ownerReferences.filter(isParent) : [];
  }

  #isNear(namespace: string | undefined): boolean {
    const home = this.#family.parent.metadata.namespace;
    return home === undefined || home === namespace;
  }

  #primary(): Record<string, string> {
    const { kind, parent } = this.#family;
    return {
      [PRIMARY]: `${parent.metadata.namespace ?? ""}/${parent.metadata.name}`,
      [PRIMARY_TYPE]: [kind.kind, kind.group].filter(Boolean).join("."),
    };
  }

  #marked(given: ObjectMeta, namespace: string | undefined, owned: boolean): ObjectMeta {
    const { apiVersion, kind } = this.#family.kind;
    const { name, uid } = this.#family.parent.metadata;
    const near = this.#isNear(namespace);
    const owners = Array.isArray(given.ownerReferences) ? (given.ownerReferences as OwnerReference[]) : [];
    const lacking = near && owned && !owners.some((owner) => owner.uid === uid);
    return {
      ...given,
      labels: { ...given.labels, ...this.#marks.labels },
      annotations: { ...given.annotations, ...this.#marks.annotations, ...(!near && this.#primary()) },
      ...(lacking && { ownerReferences: [...owners, { apiVersion, kind, name, uid }] }),
    };
  }
}
