/// <reference types="node" preserve="true" />
import type { Duplex } from "node:stream";
import type { InputOf, Kind, ObjectOf, Writable } from "../schema/kind.ts";
import type { KubeObject, Stored, UnknownObject } from "../wire/object.ts";
import type { Selector } from "../wire/selector.ts";

/** What every call of a client takes. */
export interface CallOptions {
  /** Defaults to the object's namespace, then the client's. Ignored for cluster-scoped kinds. */
  readonly namespace?: string;
  readonly signal?: AbortSignal;
}

/** For reading one object. */
export interface GetOptions extends CallOptions {
  /** Fetch `metadata` alone. `apiVersion` and `kind` still name the real kind. */
  readonly metadataOnly?: boolean;
}

export interface SelectOptions extends GetOptions {
  readonly allNamespaces?: boolean;
  readonly labels?: Selector;
  /** A field selector, such as "status.phase=Running". */
  readonly fields?: string;
}

/** Which objects to list, and how many in each request. */
export interface ListOptions extends SelectOptions {
  /** Objects in each request; 500 by default. */
  readonly pageSize?: number;
}

/** Which objects to watch, and from when. */
export interface WatchOptions extends SelectOptions {
  /** Report changes after this version. */
  readonly resourceVersion?: string;
  /** A streaming list: first send what exists, then a bookmark that marks the end of it. */
  readonly sendInitialEvents?: boolean;
}

/** What every create, update and patch takes. */
export interface WriteOptions extends CallOptions {
  readonly fieldManager?: string;
  readonly dryRun?: boolean;
  /** What the server does about unknown fields. It warns by default; an apply always refuses them. */
  readonly fieldValidation?: "Strict" | "Warn" | "Ignore";
  /** Such as "status". For one with a body of another type, such as "scale", use `subresource()`. */
  readonly subresource?: string;
}

/** For a server-side apply. */
export interface ApplyOptions extends WriteOptions {
  /** Take over fields that another manager holds. True by default. */
  readonly force?: boolean;
}

/** For a patch that is not an apply. */
export interface PatchOptions extends WriteOptions {
  /** By default "json" for an array, and "merge" for an object. */
  readonly type?: "merge" | "json" | "strategic";
}

/** When a deletion goes ahead, and what becomes of the dependents. */
export interface DeleteOptions extends CallOptions {
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  /** "Background" by default, as in kubectl. */
  readonly propagationPolicy?: "Background" | "Foreground" | "Orphan";
  readonly gracePeriodSeconds?: number;
  readonly dryRun?: boolean;
}

/** All the pages of a list, and the version to watch from. */
export interface ObjectList<T> {
  /** Each has `apiVersion` and `kind`, although the server leaves them out of built-in lists. */
  readonly items: T[];
  readonly resourceVersion: string;
}

/** Takes a list one object at a time. */
export interface ListConsumer<T> {
  item(object: T): void;
  /** The list begins again from a newer state, so the items so far no longer count. */
  restart(): void;
}

/** A change to an object, or a bookmark of how far the watch has come. */
export type WatchEvent<T> =
  | { readonly type: "ADDED" | "MODIFIED" | "DELETED"; readonly object: T }
  | { readonly type: "BOOKMARK"; readonly resourceVersion: string; readonly initialEventsEnd: boolean };

export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "deletecollection";

/** One request, as hooks see it. */
export interface Call {
  readonly method: string;
  readonly path: string;
  /** These five are absent for a raw `request()`. `namespace` is absent too across all namespaces. */
  readonly verb?: Verb;
  readonly kind?: Kind;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  readonly body?: unknown;
  readonly dryRun: boolean;
  readonly metadataOnly: boolean;
}

/** How one attempt at a request ended. */
export interface Attempt {
  /** The HTTP status code; absent when no answer came. */
  readonly code?: number;
  readonly milliseconds: number;
  /** The decoded body of a successful request other than a watch. */
  readonly reply?: unknown;
}

/** What a derived client does differently. Hooks and signals add to those of its parent. */
export interface Derivation {
  readonly namespace?: string;
  readonly fieldManager?: string;
  readonly signal?: AbortSignal;
  readonly impersonate?: { readonly user: string; readonly groups?: readonly string[] };
  /** Make every write a server-side dry run. */
  readonly dryRun?: boolean;
  /** Runs before each attempt, retries included, with nothing awaited between it and the send. Throw to refuse. */
  beforeSend?(call: Call): void;
  /** Gives more headers for one attempt, once no `beforeSend` has refused it. They replace none of ours. */
  headersFor?(call: Call): Readonly<Record<string, string>> | undefined;
  /** Runs after each attempt, before the caller hears of it. For a watch, when its headers come. */
  afterAttempt?(call: Call, attempt: Attempt): void;
  /** Receives the text of each `Warning` header. */
  onWarning?(text: string, call: Call): void;
}

export interface RawRequest {
  readonly method?: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: Readonly<Record<string, string>>;
  /** Sent as JSON. */
  readonly body?: unknown;
  /** Gives the reply as a `Buffer`, whatever its type. */
  readonly bytes?: boolean;
  readonly signal?: AbortSignal;
}

export interface SubresourceRequest extends WriteOptions {
  /** "get" by default. "patch" sends a merge patch, or a JSON patch if the body is an array. */
  readonly verb?: "get" | "create" | "update" | "patch";
  readonly body?: unknown;
}

export interface ContainerOptions extends CallOptions {
  /** Needed if the Pod has several. */
  readonly container?: string;
}

/** Which part of a container's log to read. */
export interface LogOptions extends ContainerOptions {
  /** The log of the container's run before this one. */
  readonly previous?: boolean;
  readonly tailLines?: number;
  readonly sinceSeconds?: number;
  readonly limitBytes?: number;
  /** Start each line with its time. */
  readonly timestamps?: boolean;
}

/** The streams of a command in a container. */
export interface ExecOptions extends ContainerOptions {
  readonly stdin?: string | Uint8Array | AsyncIterable<string | Uint8Array>;
  /** Takes the standard output, at its own pace, in place of the result's `stdout`. */
  onStdout?(chunk: Uint8Array): void | Promise<void>;
}

/** How a command in a container ended. */
export interface ExecResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** A kind that the server reports. */
export interface DiscoveredKind extends Kind<UnknownObject, Writable<UnknownObject>> {
  readonly verbs: readonly string[];
  readonly shortNames: readonly string[];
  readonly subresources: readonly string[];
}

/** A connection to one API server. Failures are `ApiError`, `ConnectionError`, or the signal's reason. */
export interface Client {
  /** The server's URL. */
  readonly server: string;
  /** The namespace of calls that name none. */
  readonly namespace: string;

  get<K extends Kind>(kind: K, name: string, options?: GetOptions): Promise<ObjectOf<K>>;
  /** Like `get`, but an absent object is `undefined`. A kind that the server lacks is still an error. */
  find<K extends Kind>(kind: K, name: string, options?: GetOptions): Promise<ObjectOf<K> | undefined>;
  /** The newest state, read page by page. If the pages expire, it starts again unpaged. */
  list<K extends Kind>(kind: K, options?: ListOptions): Promise<ObjectList<ObjectOf<K>>>;
  /** Like `list`, but holds one object at a time, however long the list. Resolves to its resourceVersion. */
  listEach<K extends Kind>(
    kind: K,
    options: ListOptions,
    consumer: ListConsumer<ObjectOf<K>>,
  ): Promise<string>;
  /** The newest resourceVersion of a collection, from a list of one item's metadata. */
  revision(kind: Kind, options?: SelectOptions): Promise<string>;
  /**
   * One watch request, with bookmarks. It resolves when the server ends it cleanly. It rejects on an
   * `ERROR` event, an unreadable line, a throw from `onEvent`, or within 20 s of the connection dying.
   * Over HTTP/1.1 a watch ends within about 12 s, and a streaming list at the end of its initial events.
   */
  watch<K extends Kind>(
    kind: K,
    options: WatchOptions & { onOpen?(): void },
    onEvent: (event: WatchEvent<ObjectOf<K>>) => void,
  ): Promise<void>;

  create<K extends Kind>(kind: K, object: InputOf<K>, options?: WriteOptions): Promise<ObjectOf<K>>;
  update<K extends Kind>(kind: K, object: InputOf<K>, options?: WriteOptions): Promise<ObjectOf<K>>;
  /** Server-side apply. */
  apply<K extends Kind>(kind: K, object: InputOf<K>, options?: ApplyOptions): Promise<ObjectOf<K>>;
  patch<K extends Kind>(kind: K, name: string, patch: object, options?: PatchOptions): Promise<ObjectOf<K>>;
  /**
   * Resolves to the object while finalizers or a grace period hold it, and `undefined` once it is gone.
   * An object that was already absent is a "NotFound" error.
   */
  delete<K extends Kind>(kind: K, name: string, options?: DeleteOptions): Promise<ObjectOf<K> | undefined>;
  deleteAll(kind: Kind, options?: DeleteOptions & Pick<SelectOptions, "labels" | "fields">): Promise<void>;
  /** Calls a subresource such as "scale", "eviction" or "token". */
  subresource<T = UnknownObject>(
    kind: Kind,
    name: string,
    subresource: string,
    request?: SubresourceRequest,
  ): Promise<T>;
  /** Any other request. The reply is parsed if it is JSON, and text otherwise. */
  request<T = unknown>(request: RawRequest): Promise<T>;

  /** What a Pod's container has logged so far. */
  logs(pod: string, options?: LogOptions): Promise<string>;
  /** Hears each line of a container's log, until the container ends. */
  followLogs(pod: string, options: LogOptions, onLine: (line: string) => void): Promise<void>;
  /** Runs a command in a container, with no shell. A non-zero exit code is a result, and not an error. */
  exec(pod: string, command: readonly string[], options?: ExecOptions): Promise<ExecResult>;
  /** One TCP connection to a port on a Pod's loopback. Ending it closes both directions. */
  portForward(pod: string, port: number, options?: CallOptions): Promise<Duplex>;

  /** Every kind that the server has, in its preferred version. */
  discover(): Promise<DiscoveredKind[]>;
  /** Finds a kind from an object's `apiVersion` and `kind`, or from a name as kubectl takes it ("deploy"). */
  resolve(what: string | Pick<KubeObject, "apiVersion" | "kind">): Promise<DiscoveredKind>;
  /** Applies an object of any kind, found by discovery. */
  applyObject(object: KubeObject, options?: ApplyOptions): Promise<Stored<UnknownObject>>;

  /** A client on the same connection that behaves differently. Cheap enough to make for each reconcile. */
  derive(derivation: Derivation): Client;
  /** Closes the connection. On a derived client it does nothing. */
  close(): void;
}
