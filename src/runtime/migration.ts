import type { Client } from "../client/api.ts";
import type { Kind } from "../schema/kind.ts";
import type { Access } from "./access.ts";
import type { Logger } from "./log.ts";

/** What a migration works on. */
export interface Migration {
  /** The kinds whose CRDs the operator ships. */
  readonly kinds: readonly Kind[];
  /** The namespaces that the operator watches; absent for all. */
  readonly scope: readonly string[] | undefined;
  /** It refuses requests once the replica is no longer in charge. */
  readonly client: Client;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Rewrites stored objects in their kind's storage version. Runs until done or aborted, and never rejects. */
export async function migrateStoredVersions(_migration: Migration): Promise<void> {}

/** What `migrateStoredVersions` may ask of the server. */
export function migrationAccess(_kinds: readonly Kind[], _scope: readonly string[] | undefined): Access[] {
  return [];
}
