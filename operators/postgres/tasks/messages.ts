// What the operator tells its tasks, and what they answer.
import type { Manifest } from "../archive/store.ts";
import type { Archive, Parameters } from "../ledger.ts";

export interface BackupInput {
  readonly host: string;
  readonly archive: Archive;
  /** Its name in the archive. */
  readonly name: string;
  readonly keep: number;
}

export interface BackupResult extends Manifest {
  readonly archive: Archive;
  /** When the oldest backup that is left was completed. */
  readonly oldestKept?: string;
  readonly warning?: string;
}

export interface DrillInput {
  readonly archive: Archive;
  readonly major: number;
  readonly parameters: Parameters;
}

export interface UpgradeInput {
  /** With no volume: only the images and the parameters are tried. */
  readonly rehearsal: boolean;
  readonly from: { readonly major: number; readonly parameters: Parameters; readonly systemID: string };
  readonly to: { readonly major: number; readonly parameters: Parameters };
  readonly locale: string;
}

/** A drill or an upgrade that fails has still done its work, and is not run again. */
export interface Verdict {
  readonly passed: boolean;
  readonly message: string;
  readonly systemID?: string;
}
