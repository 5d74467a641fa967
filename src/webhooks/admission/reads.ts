import type { Cache } from "../../cache/cache.ts";
import { isSecret, type SecretData } from "../../cache/secrets.ts";
import type { View } from "../../cache/view.ts";
import type { Client } from "../../client/api.ts";
import { reachOf } from "../../runtime/access.ts";
import type { Redactor } from "../../runtime/redactor.ts";
import { kindId } from "../../runtime/wiring.ts";
import type { Kind } from "../../schema/kind.ts";
import { SetpointError } from "../../wire/errors.ts";
import { deepFreeze, type Stored } from "../../wire/object.ts";
import { requirementsOf, type Selector, satisfies } from "../../wire/selector.ts";
import type { Act, AdmissionContext } from "./context.ts";
import type { Webhook } from "./declare.ts";

/** Where a webhook reads from. */
export interface Source {
  readonly cache: Cache;
  readonly scope: readonly string[] | undefined;
  /** Unlike the cache's own, it still works while a stopping operator finishes its requests. */
  readonly client: Client;
  /** Resolves once the cache has listed everything. */
  readonly synced: Promise<void>;
}

/** The request on whose behalf a read is made. */
export interface Reader {
  readonly namespace: string | undefined;
  readonly signal: AbortSignal;
  readonly redactor: Redactor;
}

interface Where {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  readonly labels?: Selector;
}

/** One webhook's views of the kinds that it reads. Make it before the cache starts. */
export class Reads {
  readonly #source: Source;
  readonly #others: Webhook["otherNamespaces"];
  readonly #authorizes: boolean;
  readonly #views: ReadonlyMap<string, View>;

  constructor(webhook: Webhook, source: Source) {
    const reach = reachOf(webhook, source.scope);
    this.#source = source;
    this.#others = webhook.otherNamespaces;
    this.#authorizes = webhook.authorizes;
    this.#views = new Map(webhook.reads.map((kind) => [kindId(kind), source.cache.view(kind, reach)]));
  }

  async get(reader: Reader, kind: Kind, name: string, where: Where = {}): Promise<Stored | undefined> {
    const view = this.#view(kind);
    const namespace = this.#namespace(reader, view, where.namespace);
    // A name from an object could otherwise spell another key, or another path.
    if (typeof name !== "string" || /^\.{0,2}$|[/%]/.test(name)) return undefined;
    await this.#source.synced;
    if (!view.isServed) return undefined;
    const cached = view.get({ namespace, name });
    if (cached) return this.#present(reader, kind, cached);
    // It may have been made a moment ago, by the file that holds the request's object too.
    const live = await this.#source.client.find(kind, name, { namespace, signal: reader.signal });
    if (live && isSecret(kind)) reader.redactor.hideSecret(live as SecretData);
    return deepFreeze(live);
  }

  async list(reader: Reader, kind: Kind, where: Where = {}): Promise<Stored[]> {
    const view = this.#view(kind);
    const everywhere = where.allNamespaces ?? !(where.namespace || reader.namespace);
    if (everywhere && kind.namespaced && !this.#isFree(reader)) refuse(`${kind.plural} in all namespaces`);
    const namespace = everywhere ? undefined : this.#namespace(reader, view, where.namespace);
    const selector = requirementsOf(where.labels);
    await this.#source.synced;
    const found = view.select(namespace, selector).map((cached) => this.#present(reader, kind, cached));
    return (await Promise.all(found)).filter(
      (object): object is Stored => object !== undefined && satisfies(object.metadata.labels, selector),
    );
  }

  async userMay(reader: Reader, asker: AdmissionContext["user"], act: Act): Promise<boolean> {
    if (!this.#authorizes)
      throw new SetpointError('ctx.userMay is not declared: give this webhook "authorizes: true".');
    const { verb, kind, subresource, name } = act;
    const namespace = kind.namespaced ? (act.namespace ?? reader.namespace) : undefined;
    const resourceAttributes = {
      verb,
      group: kind.group,
      resource: kind.plural,
      subresource,
      name,
      namespace,
    };
    const { username: user, uid, groups, extra } = asker;
    const { status } = await this.#source.client.request<{ status: { allowed: boolean } }>({
      method: "POST",
      path: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
      body: {
        apiVersion: "authorization.k8s.io/v1",
        kind: "SubjectAccessReview",
        spec: { user, uid, groups, extra, resourceAttributes },
      },
      signal: reader.signal,
    });
    return status.allowed;
  }

  async #present({ signal, redactor }: Reader, kind: Kind, cached: Stored): Promise<Stored | undefined> {
    if (!isSecret(kind)) return cached;
    const { cache, client } = this.#source;
    const secret = await cache.whole(kind, cached, client.derive({ signal }));
    if (secret) redactor.hideSecret(secret as SecretData);
    return secret;
  }

  #view(kind: Kind): View {
    const view = this.#views.get(kindId(kind));
    if (!view) throw new SetpointError(`${kind.kind} is not declared: add it to this webhook's "reads".`);
    return view;
  }

  #namespace(reader: Reader, view: View, given: string | undefined): string | undefined {
    const { kind, namespaced } = view.kind;
    if (!namespaced) return undefined;
    const namespace = given || reader.namespace;
    if (!namespace) throw new SetpointError(`The ${kind} needs a namespace, since the request has none.`);
    const what = `a ${kind} in namespace ${JSON.stringify(namespace)}`;
    if (namespace !== reader.namespace && !this.#isFree(reader) && !this.#others.includes(namespace))
      refuse(what);
    if (!view.spans(namespace)) throw new SetpointError(`Cannot read ${what}: add it to those watched.`);
    return namespace;
  }

  #isFree({ namespace }: Reader): boolean {
    return namespace === undefined || this.#others === "all";
  }
}

function refuse(what: string): never {
  throw new SetpointError(`The webhook cannot read ${what}, unless it declares otherNamespaces.`);
}
