import type { Logger } from "../../runtime/log.ts";
import type { Kind, ObjectOf } from "../../schema/kind.ts";
import type { ObjectMeta } from "../../wire/object.ts";
import type { Selector } from "../../wire/selector.ts";

/** What a request does to its object. */
export type Operation = "create" | "update" | "delete";

/** An object on its way in. On a create it may have no `uid` yet, and only a `generateName`. */
export type Incoming<K extends Kind> = NonNullable<K["types"]>["object"] & { readonly metadata: ObjectMeta };

/** `T`, writable at every depth. */
export type Draft<T> = T extends object ? { -readonly [Key in keyof T]: Draft<T[Key]> } : T;

type Readable<K extends Kind, Reads extends Kind> = [K] extends [Reads]
  ? K
  : `${K["kind"]} is not declared: add it to this webhook's 'reads'.`;

/** Something that a user may or may not do. */
export interface Act {
  readonly verb: string;
  readonly kind: Pick<Kind, "group" | "plural" | "namespaced">;
  readonly subresource?: string;
  /** Without one, it asks about every object. */
  readonly name?: string;
  /** The request's by default. */
  readonly namespace?: string;
}

/** What a webhook knows about a request, and how it answers. */
export interface AdmissionContext<K extends Kind = Kind, Reads extends Kind = Kind> {
  readonly operation: Operation;
  /** Such as "ephemeralcontainers"; absent for the object itself. */
  readonly subresource: string | undefined;
  /** The stored object; absent on a create. */
  readonly old: ObjectOf<K> | undefined;
  /** Who asks. For a Deployment's Pod that is the ReplicaSet controller. */
  readonly user: {
    readonly username: string;
    readonly uid?: string;
    readonly groups: readonly string[];
    readonly extra: Readonly<Record<string, readonly string[]>>;
  };
  /** Whether the server will discard the result. */
  readonly dryRun: boolean;
  /** Aborts at the deadline. Pass it to anything slow. */
  readonly signal: AbortSignal;
  readonly log: Logger;

  /** Refuses the request because of a field, such as "spec.containers[0].image". Call it for each problem. */
  deny(path: string, message: string): void;
  /** Refuses the request as a whole. */
  deny(message: string): void;
  /** Shows the user a warning, whether or not the request is allowed. */
  warn(message: string): void;

  /** Asks the API server whether the request's user may do something. Needs `authorizes`. */
  userMay(act: Act): Promise<boolean>;
  /** Reads an object from the cache, by default in the request's namespace. A miss is checked with the server. */
  get<R extends Kind>(
    kind: Readable<R, Reads>,
    name: string,
    options?: { readonly namespace?: string },
  ): Promise<ObjectOf<R> | undefined>;
  /** Lists from the cache, which can lag the server by a moment. */
  list<R extends Kind>(
    kind: Readable<R, Reads>,
    options?: { readonly namespace?: string; readonly allNamespaces?: boolean; readonly labels?: Selector },
  ): Promise<ObjectOf<R>[]>;
}
