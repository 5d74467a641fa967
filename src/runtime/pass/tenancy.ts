import type { Call } from "../../client/api.ts";
import type { Kind } from "../../schema/kind.ts";
import type { Controller } from "../controller.ts";
import { ReconcileError } from "../outcome.ts";

const DISCOVERY = /^\/(version|openapi(\/.*)?|api(\/[^/]+)?|apis(\/[^/]+){0,2})\/?$/;
const NAMESPACED = /^\/(?:api|apis\/[^/]+)\/[^/]+\/namespaces\/([^/]+)/;

/** The namespaces that the reconcile of one object may touch. */
export class Tenancy {
  readonly #home: string | undefined;
  readonly #others: Controller["otherNamespaces"];

  constructor({ otherNamespaces }: Controller, home: string | undefined) {
    this.#home = home;
    this.#others = otherNamespaces;
  }

  /** Whether objects in this namespace are within reach. Cluster-scoped ones, which have none, always are. */
  reaches(namespace: string | undefined): boolean {
    return (
      namespace === undefined || namespace === this.#home || this.#isFree || this.#others.includes(namespace)
    );
  }

  /** The namespace of an object of this kind: the one given, or else the parent's. */
  resolve(kind: Pick<Kind, "kind" | "namespaced">, given: string | undefined): string | undefined {
    if (!kind.namespaced) return undefined;
    const namespace = given || this.#home;
    if (!namespace) {
      throw new ReconcileError(
        "NamespaceMissing",
        `The ${kind.kind} needs a namespace, since its parent has none.`,
      );
    }
    if (!this.reaches(namespace)) this.#refuse(`a ${kind.kind} in namespace "${namespace}"`);
    return namespace;
  }

  demandAll(kind: Kind): void {
    if (kind.namespaced && !this.#isFree) this.#refuse(`${kind.plural} in all namespaces`);
  }

  /** Holds a request of `ctx.client` to the same rule. */
  check({ kind, namespace, path }: Call): void {
    if (this.#isFree) return;
    if (kind) {
      if (namespace) this.resolve(kind, namespace);
      else this.demandAll(kind);
      return;
    }
    const plain = !/%|\/\.\.?(\/|$)|\/\//.test(path);
    const named = NAMESPACED.exec(path)?.[1];
    if (!plain || !(named ? this.reaches(named) : DISCOVERY.test(path))) this.#refuse(`the path ${path}`);
  }

  get #isFree(): boolean {
    return this.#home === undefined || this.#others === "all";
  }

  #refuse(what: string): never {
    throw new ReconcileError(
      "NamespaceForbidden",
      `An object in namespace "${this.#home}" cannot reach ${what}, unless its controller declares otherNamespaces.`,
    );
  }
}
