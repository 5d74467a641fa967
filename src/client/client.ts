import type { Duplex } from "node:stream";
import type { InputOf, Kind, ObjectOf } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import { isRecord, type KubeObject, type UnknownObject } from "../wire/object.ts";
import type * as api from "./api.ts";
import type { ClusterConfig } from "./cluster-config.ts";
import { type ConfigOptions, loadConfig } from "./config.ts";
import { Discovery } from "./discovery.ts";
import { isApiError } from "./errors.ts";
import { type Listing, listEach } from "./list-each.ts";
import { type Query, selectorQuery } from "./paths.ts";
import { followLogs, logs } from "./pods/logs.ts";
import { type AnyObject, isLingering, type Page } from "./replies.ts";
import { callFor, type Intent, objectIntent, patchTypeOf, rawRequest, requestFor } from "./requests.ts";
import { deriveScope, rootScope, type Scope, signalsOf } from "./scope.ts";
import { Sender } from "./sender.ts";
import { DEFAULT_TIMING, type Timing, unlessAborted } from "./waiting.ts";
import { cannotStreamLists, type Watch, watch } from "./watch.ts";

/** Settings of a client. Times are in milliseconds. */
export interface ClientOptions extends Partial<Timing> {
  /** "setpoint" by default. */
  readonly userAgent?: string;
}

/** Where to look for a cluster, and the settings of the client. */
export interface ConnectOptions extends ConfigOptions, ClientOptions {
  /** The namespace of calls that name none, in place of the context's. */
  readonly namespace?: string;
}

/** A client for the cluster that kubectl would use. It connects at its first request. */
export async function connect(options: ConnectOptions = {}): Promise<api.Client> {
  const config = await loadConfig(options);
  return createClient({ ...config, namespace: options.namespace || config.namespace }, options);
}

/** A client for this cluster. It connects at its first request, and never keeps an idle process alive. */
export function createClient(config: ClusterConfig, options: ClientOptions = {}): api.Client {
  const timing = { ...DEFAULT_TIMING };
  for (const key of Object.keys(timing) as (keyof Timing)[]) timing[key] = options[key] ?? timing[key];
  const sender = new Sender(config, timing, options.userAgent ?? "setpoint");
  const scope = rootScope(config);
  const discovery = new Discovery((path, accept) =>
    sender.send(scope, { ...rawRequest(scope, { path, headers: { accept } }), decode: anyRecord }),
  );
  return new KubeClient(sender, discovery, scope);
}

function anyRecord(reply: unknown): unknown {
  return isRecord(reply) ? reply : undefined;
}

function deleteBody(options: api.DeleteOptions): object {
  const { preconditions, propagationPolicy = "Background", gracePeriodSeconds } = options;
  return { apiVersion: "v1", kind: "DeleteOptions", propagationPolicy, preconditions, gracePeriodSeconds };
}

class KubeClient implements api.Client {
  readonly server: string;
  readonly namespace: string;
  readonly #sender: Sender;
  readonly #discovery: Discovery;
  readonly #scope: Scope;

  constructor(sender: Sender, discovery: Discovery, scope: Scope) {
    this.server = sender.config.server;
    this.namespace = scope.namespace;
    this.#sender = sender;
    this.#discovery = discovery;
    this.#scope = scope;
  }

  async get<K extends Kind>(kind: K, name: string, options: api.GetOptions = {}): Promise<ObjectOf<K>> {
    return this.#send({ verb: "get", kind, name, options });
  }

  async find<K extends Kind>(
    kind: K,
    name: string,
    options?: api.GetOptions,
  ): Promise<ObjectOf<K> | undefined> {
    try {
      return await this.get(kind, name, options);
    } catch (error) {
      if (isApiError(error, "NotFound")) return undefined;
      throw error;
    }
  }

  async list<K extends Kind>(kind: K, options: api.ListOptions = {}): Promise<api.ObjectList<ObjectOf<K>>> {
    const limit = String(options.pageSize ?? 500);
    let page = await this.#page(kind, options, { limit });
    let { items } = page;
    while (page.metadata.continue) {
      try {
        page = await this.#page(kind, options, { limit, continue: page.metadata.continue });
      } catch (error) {
        if (!isApiError(error, 410)) throw error;
        items = [];
        page = await this.#page(kind, options, {});
      }
      for (const item of page.items) items.push(item);
    }
    return { items: items as ObjectOf<K>[], resourceVersion: page.metadata.resourceVersion ?? "" };
  }

  listEach<K extends Kind>(
    kind: K,
    options: api.ListOptions,
    consumer: api.ListConsumer<ObjectOf<K>>,
  ): Promise<string> {
    return listEach(this.#sender, this.#scope, { kind, options, consumer: consumer as Listing["consumer"] });
  }

  async revision(kind: Kind, options?: api.SelectOptions): Promise<string> {
    const page = await this.#page(kind, { ...options, metadataOnly: true }, { limit: "1" });
    return page.metadata.resourceVersion ?? "";
  }

  async watch<K extends Kind>(
    kind: K,
    options: api.WatchOptions & { onOpen?(): void },
    onEvent: (event: api.WatchEvent<ObjectOf<K>>) => void,
  ): Promise<void> {
    const call = callFor(this.#scope, { verb: "watch", kind, options });
    const watched = { call, options, onEvent: onEvent as Watch["onEvent"] };
    try {
      return await watch(this.#sender, this.#scope, watched);
    } catch (error) {
      if (options.sendInitialEvents || !cannotStreamLists(error)) throw error;
    }
    // A server may make a streaming list of a watch that has no version, and then find its etcd too old.
    const { items, resourceVersion } = await this.list(kind, options);
    for (const object of items) {
      for (const signal of signalsOf(this.#scope, options.signal)) signal.throwIfAborted();
      onEvent({ type: "ADDED", object });
    }
    const rest = { ...options, resourceVersion, onOpen: undefined };
    return watch(this.#sender, this.#scope, { ...watched, options: rest });
  }

  async create<K extends Kind>(
    kind: K,
    object: InputOf<K>,
    options: api.WriteOptions = {},
  ): Promise<ObjectOf<K>> {
    // Reviews, such as TokenReview, are answered and not stored, so they need not have metadata.
    return this.#send({ verb: "create", options, decode: anyRecord, ...objectIntent(kind, object) });
  }

  async update<K extends Kind>(
    kind: K,
    object: InputOf<K>,
    options: api.WriteOptions = {},
  ): Promise<ObjectOf<K>> {
    return this.#send({ verb: "update", options, ...objectIntent(kind, object) });
  }

  async apply<K extends Kind>(
    kind: K,
    object: InputOf<K>,
    options: api.ApplyOptions = {},
  ): Promise<ObjectOf<K>> {
    // An apply refuses unknown fields anyway. Validation would only parse it again, to look for repeated keys.
    const query = { force: String(options.force ?? true), fieldValidation: "Ignore" };
    return this.#send({ verb: "patch", patchType: "apply", options, query, ...objectIntent(kind, object) });
  }

  async patch<K extends Kind>(
    kind: K,
    name: string,
    body: object,
    options: api.PatchOptions = {},
  ): Promise<ObjectOf<K>> {
    return this.#send({
      verb: "patch",
      patchType: options.type ?? patchTypeOf(body),
      kind,
      name,
      body,
      options,
    });
  }

  async delete<K extends Kind>(
    kind: K,
    name: string,
    options: api.DeleteOptions = {},
  ): Promise<ObjectOf<K> | undefined> {
    const body = deleteBody(options);
    const reply = await this.#send<AnyObject>({
      verb: "delete",
      kind,
      name,
      body,
      options,
      decode: anyRecord,
    });
    return isLingering(reply) ? (reply as ObjectOf<K>) : undefined;
  }

  async deleteAll(
    kind: Kind,
    options: api.DeleteOptions & Pick<api.SelectOptions, "labels" | "fields"> = {},
  ): Promise<void> {
    const query = selectorQuery(options);
    await this.#send({
      verb: "deletecollection",
      kind,
      query,
      body: deleteBody(options),
      options,
      decode: anyRecord,
    });
  }

  async subresource<T = UnknownObject>(
    kind: Kind,
    name: string,
    subresource: string,
    request: api.SubresourceRequest = {},
  ): Promise<T> {
    const { verb = "get", body } = request;
    if (verb === "get" && body !== undefined) {
      throw new SetpointError(`A get of ${subresource} takes no body: set verb to create, update or patch.`);
    }
    const patchType = verb === "patch" ? patchTypeOf(body) : undefined;
    const options = { ...request, subresource };
    const namespace = (body as Partial<KubeObject> | undefined)?.metadata?.namespace;
    const built = requestFor(this.#scope, { verb, kind, name, namespace, body, patchType, options });
    // Some, such as a pod's log, are text.
    return this.#sender.send(this.#scope, { ...built, decode: undefined }) as Promise<T>;
  }

  async request<T = unknown>(request: api.RawRequest): Promise<T> {
    return this.#sender.send(this.#scope, rawRequest(this.#scope, request)) as Promise<T>;
  }

  logs(pod: string, options: api.LogOptions = {}): Promise<string> {
    return logs(this.#sender, this.#scope, pod, options);
  }

  followLogs(pod: string, options: api.LogOptions, onLine: (line: string) => void): Promise<void> {
    return followLogs(this.#sender, this.#scope, pod, options, onLine);
  }

  async exec(
    pod: string,
    command: readonly string[],
    options: api.ExecOptions = {},
  ): Promise<api.ExecResult> {
    return (await import("./pods/exec.ts")).exec(this.#sender, this.#scope, pod, command, options);
  }

  async portForward(pod: string, port: number, options: api.CallOptions = {}): Promise<Duplex> {
    return (await import("./pods/port-forward.ts")).portForward(
      this.#sender,
      this.#scope,
      pod,
      port,
      options,
    );
  }

  discover(): Promise<api.DiscoveredKind[]> {
    return unlessAborted(this.#discovery.preferred(), this.#scope.signals);
  }

  resolve(what: string | Pick<KubeObject, "apiVersion" | "kind">): Promise<api.DiscoveredKind> {
    return unlessAborted(this.#discovery.resolve(what), this.#scope.signals);
  }

  async applyObject(object: KubeObject, options: api.ApplyOptions = {}): Promise<AnyObject> {
    if (!object?.apiVersion || !object.kind) {
      throw new SetpointError("The object does not say what it is: give it an apiVersion and a kind.");
    }
    const attempt = async (): Promise<AnyObject> => {
      const kind = await unlessAborted(
        this.#discovery.resolve(object),
        signalsOf(this.#scope, options.signal),
      );
      return this.apply(kind, object as AnyObject, options);
    };
    try {
      return await attempt();
    } catch (error) {
      if (!isApiError(error, "KindNotFound")) throw error;
      // The CRD may have been made again with another plural or scope.
      this.#discovery.forget();
      return attempt();
    }
  }

  derive(derivation: api.Derivation): api.Client {
    return new KubeClient(this.#sender, this.#discovery, deriveScope(this.#scope, derivation));
  }

  close(): void {
    const isRoot = this.#scope.hooks.length === 0;
    if (isRoot) this.#sender.close();
  }

  #page(kind: Kind, options: api.SelectOptions, paging: Query): Promise<Page> {
    return this.#send({ verb: "list", kind, options, query: { ...selectorQuery(options), ...paging } });
  }

  #send<T>(intent: Intent): Promise<T> {
    return this.#sender.send(this.#scope, requestFor(this.#scope, intent)) as Promise<T>;
  }
}
