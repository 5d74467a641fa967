// What the operator tells its tasks, and what they answer.
import type { S3Storage } from "setpoint/stateful";
import type { Source } from "../ledger.ts";

export interface BackupInput {
  readonly host: string;
  readonly lineage: string;
  readonly s3?: S3Storage;
  readonly key?: string;
  /** How many objects of the key's folder to keep. */
  readonly keep?: number;
  readonly claim?: string;
}

export interface BackupResult {
  readonly completedAt: string;
  readonly revision: string;
  readonly version: string;
  readonly size: number;
  readonly sha256: string;
  readonly oldestKeptKey?: string;
  readonly warning?: string;
}

export interface SeedInput {
  readonly source: Source;
  readonly name: string;
  readonly peerUrl: string;
  readonly token: string;
  readonly version: string;
  readonly bump: number;
  /** The bump counts from here, if the snapshot is older. */
  readonly floor?: string;
}
