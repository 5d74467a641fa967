import type { Release } from "../../catalog/model.ts";

/** What names an installation: a package is installed at most once in a namespace. */
export interface Site {
  readonly namespace: string;
  readonly package: string;
}

/** A bundle, with the settings that it runs under. */
export interface Revision {
  readonly release: Release;
  /** The digest under which the bundle is stored. */
  readonly bundle: string;
  /** Where it came from, for people. */
  readonly source: string;
  /** The Catalog resource that it came from, which its upgrades must come from too. */
  readonly catalog?: string | undefined;
  /** The channel that a command took it from, and that a later one goes on with. */
  readonly channel?: string | undefined;
  /** The digest by which an Installation named it, in place of a catalog. */
  readonly pin?: string | undefined;
  /** The namespaces that it watches; none means all. */
  readonly targets: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  /** Objects that it uses, and that are someone else's to write. */
  readonly shared: readonly string[];
}

export type Action = "install" | "upgrade" | "reconfigure" | "rollback";

/** A change that has begun and is not yet healthy. */
export interface Change {
  readonly action: Action;
  readonly revision: Revision;
  /** Objects to take over, each with the owner that it had when that was planned. */
  readonly adopted: Readonly<Record<string, string>>;
  /** Milliseconds that it has to become healthy, and must then stay so. */
  readonly timeout: number;
  readonly settle: number;
  /** Tells this try from another of the same revision. */
  readonly attempt: number;
  /** When its time began to run: at the first try, and again once every object had been sent. */
  readonly sentAt?: string | undefined;
  readonly isSent?: boolean | undefined;
  readonly healthyAt?: string | undefined;
  /** Why it failed, if it could not be undone. */
  readonly failure?: string | undefined;
  /** Set on a rollback that nobody asked for. */
  readonly automatic?: boolean | undefined;
}

/** A change that did not become healthy. */
export interface Failure {
  /** From `attemptKey`. */
  readonly key: string;
  readonly version: string;
  readonly message: string;
}

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string | undefined };
}

/** All that is known of one installation. Each step is written here before it is taken. */
export interface InstallRecord extends Site {
  /** Absent until the record is stored. */
  readonly resourceVersion?: string | undefined;
  /** The Installation that manages it. */
  readonly manager?: string | undefined;
  /** The last revision that became healthy, and the last one of another version before it. */
  readonly current?: Revision | undefined;
  readonly previous?: Revision | undefined;
  readonly pending?: Change | undefined;
  /** What the manager would change to, if it were allowed. */
  readonly proposed?: Revision | undefined;
  /** Those since `current`, the latest last. */
  readonly failures: readonly Failure[];
  /** Every object that may exist. */
  readonly objects: readonly ObjectRef[];
  readonly removing?: boolean | undefined;
}

export function emptyRecord({ namespace, package: name }: Site): InstallRecord {
  return { namespace, package: name, failures: [], objects: [] };
}

/** The revision whose objects are in the cluster, or on their way there. */
export function activeRevision(record: InstallRecord): Revision | undefined {
  return record.pending?.revision ?? record.current;
}

/** The revision that a rollback goes to. */
export function rollbackTarget(record: InstallRecord): Revision | undefined {
  return record.pending ? record.current : record.previous;
}
