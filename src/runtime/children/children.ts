import { isSecret } from "../../cache/secrets.ts";
import { keyOf } from "../../cache/store.ts";
import type { View } from "../../cache/view.ts";
import { isApiError } from "../../client/errors.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import type { ObjectMeta, Stored } from "../../wire/object.ts";
import type { ChildOptions, Reference, RemovalOptions } from "../context.ts";
import { ReconcileError } from "../outcome.ts";
import type { Address, Pass } from "../pass/pass.ts";
import type { Primary } from "../status/primary.ts";
import { type Application, applyOver, isApplied } from "./applying.ts";
import {
  cachedChildren,
  contended,
  demandAdoptable,
  isDistant,
  isOurs,
  marked,
  remark,
  remove,
} from "./family.ts";
import { hashOf, intentOf, withAnnotation, withMetadata } from "./intent.ts";
import { INTENT_ANNOTATION, type Policy, policyOf, wasWrittenBy } from "./marks.ts";

const RETAINED_BY_DEFAULT = [
  "persistentvolumeclaims",
  "namespaces",
  "customresourcedefinitions.apiextensions.k8s.io",
];
const ATTEMPTS = 4;

type Wanted = { readonly metadata?: ObjectMeta };

/** The children that one reconcile declares, and the pruning of the rest. */
export class Children {
  readonly #pass: Pass;
  readonly #primary: Primary;
  /** By `identify`; the value is the intent's hash for those that were applied. */
  readonly #declared = new Map<string, string | undefined>();

  constructor(pass: Pass, primary: Primary) {
    this.#pass = pass;
    this.#primary = primary;
  }

  async list(kind: Kind): Promise<Stored[]> {
    const pass = this.#pass;
    const children = await pass.presentAll(kind, cachedChildren(pass, pass.view(kind, "owns")));
    const ours = children.filter((child) => isOurs(pass, child));
    pass.journal.read({ via: "children", kind: kind.kind, found: ours.length });
    return ours;
  }

  keep(kind: Kind, child: Reference): void {
    const id = identify(kind, this.#pass.address(this.#pass.view(kind, "owns"), referenced(child)));
    this.#declared.set(id, this.#declared.get(id));
  }

  /** Makes the child exist as wanted. One that is "created" is left as it is, but for our marks. */
  async ensure(
    how: "applied" | "created",
    kind: Kind,
    wanted: Wanted,
    options: ChildOptions = {},
  ): Promise<Stored> {
    const pass = this.#pass;
    const view = pass.view(kind, "owns");
    const address = pass.address(view, wanted.metadata);
    const policy = (options.retain ?? RETAINED_BY_DEFAULT.includes(resourceName(kind))) ? "retained" : how;
    if (!view.isServed) {
      const message = `The cluster does not serve ${resourceName(kind)}. Install its CRD, or ask ctx.serves first.`;
      throw new ReconcileError("KindNotServed", message);
    }
    const application = this.#declare(how, policy, kind, wanted, address);
    if (policy !== "retained" && isDistant(pass, address.namespace)) await this.#primary.addFinalizer();

    // What the server refused was not applied, so the reconcile may fall back on other contents.
    const retract = (error: unknown): never => {
      if (isApiError(error)) this.#declared.set(identify(kind, address), undefined);
      throw error;
    };

    let existing = view.get(address);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const adopting = existing !== undefined && !isOurs(pass, existing);
      if (existing && adopting) {
        pass.wiring.subscriptions.toObject(pass.key, kind, address);
        await demandAdoptable(pass, kind, existing, options.adopt ?? false);
      }
      let result: Stored | undefined;
      if (existing && how === "created") result = await this.#keepMarked(kind, existing, policy);
      else if (existing && !adopting && isApplied(pass, application, existing)) result = existing;
      else result = await applyOver(pass, application, existing, adopting).catch(retract);
      const child = result && (await pass.present(kind, result));
      if (child && child.metadata.uid === result?.metadata.uid) return child;
      existing = await pass.wiring.cache.refresh(kind, existing?.metadata ?? address, pass.client);
    }
    throw contended(kind, address.name);
  }

  async delete(kind: Kind, object: Reference, options?: RemovalOptions): Promise<void> {
    const pass = this.#pass;
    const view = pass.view(kind, "owns", "deletes");
    const { uid, ...name } = referenced(object);
    const address = pass.address(view, name);
    pass.wiring.subscriptions.toObject(pass.key, kind, address);
    const existing = view.get(address);
    if (!existing || existing.metadata.uid !== (uid ?? existing.metadata.uid)) return;
    if (!pass.declares(kind, "deletes") && !isOurs(pass, existing)) return;
    await remove(pass, kind, existing, "deleted", options);
    this.#declared.delete(identify(kind, address));
  }

  /** Deletes the children that were applied before and not in this reconcile. */
  async prune(): Promise<void> {
    const pass = this.#pass;
    for (const kind of pass.wiring.controller.owns) {
      const undeclared = (key: string): boolean => !this.#declared.has(`${resourceName(kind)} ${key}`);
      for (const child of cachedChildren(pass, pass.view(kind, "owns"), undeclared)) {
        if (!wasWrittenBy(child, pass.wiring.manager)) continue;
        if (policyOf(child) === "applied") await remove(pass, kind, child, "pruned");
        else if (policyOf(child) === "created" && namesOldVersion(pass, child))
          await this.#keepMarked(kind, child, "created");
      }
    }
  }

  /** Deletes the children that the garbage collector cannot reach, when the parent goes. */
  async deleteDistant(): Promise<void> {
    const pass = this.#pass;
    const { owns, otherNamespaces } = pass.wiring.controller;
    if (!pass.parent.metadata.namespace || pass.parent.metadata.finalizers?.includes("orphan")) return;
    for (const kind of owns.filter(({ namespaced }) => !namespaced || otherNamespaces.length > 0)) {
      for (const child of await this.#liveChildren(pass.view(kind, "owns"))) {
        const disposable = policyOf(child) === "applied" || policyOf(child) === "created";
        if (
          disposable &&
          isDistant(pass, child.metadata.namespace) &&
          wasWrittenBy(child, pass.wiring.manager)
        ) {
          await remove(pass, kind, child, "deleted");
        }
      }
    }
  }

  /** The cache may lack a child whose reply was lost, and there will be no later chance. */
  async #liveChildren(view: View): Promise<Stored[]> {
    const pass = this.#pass;
    const { labels } = pass;
    const found = cachedChildren(pass, view);
    if (!view.isServed) return found;
    for (const {
      coverage: { namespace },
    } of view.informers) {
      const where = { namespace, allNamespaces: namespace === undefined, labels, metadataOnly: true };
      found.push(...(await pass.client.list(view.kind, where)).items.filter((child) => isOurs(pass, child)));
    }
    return [...new Map(found.map((child) => [child.metadata.uid, child])).values()];
  }

  #declare(
    how: "applied" | "created",
    policy: Policy,
    kind: Kind,
    wanted: Wanted,
    address: Address,
  ): Application {
    const pass = this.#pass;
    const plain = intentOf(kind, wanted, address.namespace);
    if (isSecret(kind)) pass.redactor.hideSecret(plain);
    const intent = withMetadata(plain, marked(pass, plain.metadata, policy));
    const hash = how === "applied" ? hashOf(intent) : undefined;
    const id = identify(kind, address);
    const earlier = this.#declared.get(id);
    if (hash && earlier && hash !== earlier) {
      const message = `${kind.kind} "${address.name}" was applied twice with different contents. Apply it once, whole.`;
      throw new ReconcileError("AppliedTwice", message);
    }
    this.#declared.set(id, hash ?? earlier);
    return {
      kind,
      intent: withAnnotation(intent, INTENT_ANNOTATION, hash ? `${policy}:${hash}` : policy),
      manager: pass.wiring.manager,
      hashAnnotation: INTENT_ANNOTATION,
    };
  }

  async #keepMarked(kind: Kind, child: Stored, policy: Policy): Promise<Stored | undefined> {
    const { namespace, labels, annotations, ownerReferences = [] } = child.metadata;
    const marks = marked(this.#pass, { namespace, ownerReferences }, policy);
    const holds = (have: ObjectMeta["labels"], want: ObjectMeta["labels"] = {}): boolean =>
      Object.entries(want).every(([key, value]) => have?.[key] === value);
    const intact =
      policyOf(child) === policy &&
      holds(labels, marks.labels) &&
      holds(annotations, marks.annotations) &&
      ownerReferences.length === (marks.ownerReferences?.length ?? 0) &&
      !namesOldVersion(this.#pass, child);
    if (intact) return child;
    return remark(this.#pass, kind, child, {
      labels: marks.labels,
      annotations: { ...marks.annotations, [INTENT_ANNOTATION]: policy },
      ownerReferences: marks.ownerReferences ?? [],
    });
  }
}

/** The garbage collector never finds an owner in a version that is no longer served, and so keeps the child. */
function namesOldVersion({ parent, wiring }: Pass, { metadata }: Stored): boolean {
  const { apiVersion } = wiring.controller.kind;
  return (
    metadata.ownerReferences?.some(
      (owner) => owner.uid === parent.metadata.uid && owner.apiVersion !== apiVersion,
    ) ?? false
  );
}

function identify(kind: Kind, address: Address): string {
  return `${resourceName(kind)} ${keyOf(address)}`;
}

function referenced(reference: Reference): Address & { readonly uid?: string } {
  return typeof reference === "string" ? { name: reference } : reference?.metadata;
}
