import type { Strictness } from "../judge/reference.ts";
import type { Step } from "../scenario.ts";
import type { Run } from "./run.ts";

/** What a fault can do to the run that it is in. */
export interface Scene {
  readonly run: Run;
  readonly steps: readonly Step[];
  /** The step that it belongs to. The deletion of everything is the step after the last. */
  readonly step: number;
  /** The resourceVersion of the user's write in each step so far. */
  readonly versions: readonly string[];
  /** How states are compared from here on. */
  strictness: Strictness | "none";
  lives: number;
  /** The parents have been deleted early, so the steps that are left are skipped. */
  cutShort: boolean;
  /** Adds to the story, and records that the fault came about. */
  fire(what: string): void;
}

type Around = (scene: Scene, act: () => Promise<void>) => Promise<void>;

/** A fault, as the hooks that cause it. */
export interface Fault {
  /** Runs in place of the step, and must call `act`, which plays it. */
  readonly during?: Around;
  /** Runs in place of the step after that one. */
  readonly duringNext?: Around;
  /** Runs once the step has been judged, which it then is again. */
  after?(scene: Scene): Promise<unknown>;
}

/** One replay. Without a fault, each step must end as if it had been the only one. */
export interface Trial {
  /** Such as "crash:2:create-ConfigMap-a:1". It starts with the family. */
  readonly id: string;
  readonly steps: readonly Step[];
  readonly fault?: Fault & { readonly step: number };
}

export function familyOf({ id }: Pick<Trial, "id">): string {
  return id.split(":")[0] ?? "";
}
