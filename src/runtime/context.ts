import type { Client } from "../client/api.ts";
import type { InputOf, Kind, ObjectOf } from "../schema/kind.ts";
import type { Seen, Unprojected } from "../schema/only.ts";
import type { Duration } from "../wire/duration.ts";
import type { KubeObject, Stored } from "../wire/object.ts";
import type { Labels, Selector } from "../wire/selector.ts";
import type { Logger } from "./log.ts";
import type { Measure } from "./seeing/metric.ts";

/** `K` if the controller declared it; otherwise a sentence, which the compiler shows as the error. */
type Declared<K extends Kind, Allowed, List extends string> = [K] extends [Allowed]
  ? K
  : `${K["kind"]} is not declared: add it to this controller's '${List}'.`;

type Named<T> = T & { readonly metadata: { readonly name: string } };

type DeepPartial<T> = T extends object ? { readonly [Key in keyof T]?: DeepPartial<T[Key]> } : T;

type StatusOf<K extends Kind> = ObjectOf<K> extends { readonly status?: infer S } ? NonNullable<S> : object;

/** Top-level status fields to set; `null` removes one. */
export type StatusChange<K extends Kind> = {
  readonly [Key in Exclude<keyof StatusOf<K>, "conditions" | "observedGeneration">]?: StatusOf<K>[Key] | null;
} & {}; // So that a type error lists the fields, and not the schemas behind them.

/** An object's name, or anything that has its metadata. With a `uid`, only that very object is meant. */
export type Reference =
  | string
  | { readonly metadata: { readonly name: string; readonly namespace?: string; readonly uid?: string } };

/** For `ctx.apply` and `ctx.create`. */
export interface ChildOptions {
  /** Outlive the parent, and never be pruned. The default for volume claims, namespaces and CRDs. */
  readonly retain?: boolean;
  /** Take over an existing object that has no live controller, such as an earlier parent's volume claim. */
  readonly adopt?: boolean;
}

/** For `ctx.delete`. */
export interface RemovalOptions {
  /** The object stays until its dependents have gone, so a workload's absence shows that its Pods have ended. */
  readonly foreground?: boolean;
}

/** What `ctx.waiting` returns, for the reconcile to return in turn. */
export interface Waiting {
  readonly reason: string;
  readonly message: string;
}

type Listed<Access, List extends string> =
  Access extends Record<List, readonly (infer K extends Kind)[]> ? K : never;

/** The `ctx` of a controller of `Primary` with these `owns`, `reads`, `writes` and `deletes`, for its helper functions. */
export type ContextOf<Primary extends Kind, Access extends object> = Context<
  Primary,
  Listed<Access, "owns">,
  Listed<Access, "reads">,
  Listed<Access, "writes">,
  Listed<Access, "deletes">
>;

/** What a reconcile can do. It stops working when the reconcile ends. */
export interface Context<
  Primary extends Kind = Kind,
  Owns extends Kind = Kind,
  Reads extends Kind = Kind,
  Writes extends Kind = Kind,
  Deletes extends Kind = Kind,
> {
  /** Labels that identify the parent, for selectors and templates. They never change. */
  readonly labels: Labels;
  /** Aborts at the deadline, and when the operator must stop. Pass it to anything slow. */
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** An uncached client for what `permissions` declares. It keeps to the same namespaces as `ctx`. */
  readonly client: Client;

  /** Reads an object from the cache, and runs the reconcile again when it changes, appears or goes. */
  get<K extends Kind>(
    kind: Declared<K, Unprojected<Reads>, "reads">,
    name: string,
    options?: { readonly namespace?: string },
  ): Promise<Seen<K, Reads> | undefined>;
  /** Lists from the cache, sorted by namespace and name, and runs the reconcile again when the result changes. */
  list<K extends Kind>(
    kind: Declared<K, Unprojected<Reads>, "reads">,
    options?: { readonly namespace?: string; readonly allNamespaces?: boolean; readonly labels?: Selector },
  ): Promise<Seen<K, Reads>[]>;
  /** Whether the cluster has a kind that was declared `optional`. The reconcile runs again when that changes. */
  serves<K extends Kind>(
    kind: Declared<K, Owns | Unprojected<Reads> | Writes | Deletes, "owns' or 'reads">,
  ): boolean;
  /** This parent's children of one kind, sorted by namespace and name. */
  children<K extends Kind>(kind: Declared<K, Owns, "owns">): Promise<ObjectOf<K>[]>;

  /** Declares a child: makes it, keeps its fields as given, and prunes it once it is no longer applied. */
  apply<K extends Kind>(
    kind: Declared<K, Owns, "owns">,
    object: NoInfer<Named<InputOf<K>>>,
    options?: ChildOptions,
  ): Promise<ObjectOf<K>>;
  /** Makes a child if it is absent, and returns the stored one. It is never updated or pruned. */
  create<K extends Kind>(
    kind: Declared<K, Owns, "owns">,
    object: NoInfer<Named<InputOf<K>>>,
    options?: ChildOptions,
  ): Promise<ObjectOf<K>>;
  /** What makes an object that is written with `client` a child: watched, in `children`, and never pruned. */
  childMarks(): { readonly labels: Labels; readonly annotations: Readonly<Record<string, string>> };
  /** Spares an applied child from pruning in this reconcile, and leaves it as it is. */
  keep<K extends Kind>(kind: Declared<K, Owns, "owns">, child: Reference): void;
  /** Deletes a child, or any object of a kind in `deletes`, at once. An absent one is no error. */
  delete<K extends Kind>(
    kind: Declared<K, Owns | Deletes, "owns' or 'deletes">,
    object: Reference,
    options?: RemovalOptions,
  ): Promise<void>;
  /**
   * Holds these fields on someone else's object, and releases those that this parent set before.
   * It never creates the object: an absent one gives `undefined`.
   */
  patch<K extends Kind>(
    kind: Declared<K, Writes, "writes">,
    fields: NoInfer<Named<DeepPartial<InputOf<K>>>>,
  ): Promise<ObjectOf<K> | undefined>;
  /**
   * Runs an act that changes something outside Kubernetes, and notes it in the record. It is refused once
   * this replica is no longer in charge. `setpoint plan` lists it without running it, and gives `undefined`.
   */
  effect<T>(description: string, act: (signal: AbortSignal) => T | Promise<T>): Promise<T | undefined>;

  /**
   * Keeps something, such as a connection or a cache, for this object's next reconciles. It is dropped, and
   * disposed of if it is `Disposable`, when one of them ends without asking for it, or the object or the operator goes.
   */
  hold<T extends object>(key: string, make: () => T): T;

  /** Merges top-level fields into the status. They are written when the reconcile ends, even by a throw. */
  status(fields: StatusChange<Primary>): void;
  /** Sets a condition of the author's own; `null` removes it. */
  condition(
    type: string,
    state: {
      readonly status: boolean | "Unknown";
      readonly reason: string;
      readonly message?: string;
      /** More fields, for a CRD whose conditions allow them; `null` removes one. */
      readonly extra?: Readonly<Record<string, unknown>>;
    } | null,
  ): void;
  /** Writes the status now, and throws if the object changed since this reconcile read it. */
  persist(): Promise<void>;
  /** Ends the reconcile as not ready yet. Nothing is pruned, and it is tried again on a change or a timer. */
  waiting(reason: string, message?: string): Waiting;
  /** Runs the reconcile again after this long at the latest. In the `background`, fresh changes go first. */
  requeueAfter(delay: Duration, options?: { readonly background?: boolean }): void;
  /** Records a Kubernetes Event, best effort: on the object, or `about` another that it read. */
  event(
    reason: string,
    message: string,
    type?: "Normal" | "Warning",
    options?: { readonly about?: Stored<KubeObject> },
  ): void;
  /** One series of a metric from `counter`, `gauge` or `histogram`: `ctx.metric(backups, { result }).add()`. */
  readonly metric: Measure;
  /** Marks a value from a Secret, such as a host name, as fit to appear in status, Events and logs. */
  reveal(value: string): string;
  /** A client that acts as a ServiceAccount, by default in the parent's namespace. Needs `impersonates`. */
  as(serviceAccount: string, options?: { readonly namespace?: string }): Client;
}
