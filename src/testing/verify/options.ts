import type { Kind, ObjectOf } from "../../schema/kind.ts";
import { type Duration, milliseconds } from "../../wire/duration.ts";
import { messageOf } from "../../wire/errors.ts";
import { isRecord, type KubeObject, type Stored, type UnknownObject } from "../../wire/object.ts";
import type { KubectlOptions } from "../kubectl.ts";
import { MAX_NODES } from "../nodes/addresses.ts";
import { CannotVerifyError, CHECKS, FAMILIES } from "./names.ts";

/** Any operator, as a black box. */
export interface CommandOperator {
  /** A shell command that runs it in the foreground, against the cluster in KUBECONFIG. */
  readonly command: string;
  /** A file with its CRDs and, optionally, its RBAC. */
  readonly manifests: string;
}

/** The scenario's objects and those that the operator wrote, at a moment when it has gone quiet. */
export interface QuietState {
  readonly objects: readonly Stored<UnknownObject>[];
  readonly list: <K extends Kind>(kind: K) => ObjectOf<K>[];
}

/** It is broken if it throws or returns `false`. */
export type Invariant = (state: QuietState) => unknown;

/** A folder whose files are applied in name order, one step each; or the objects of each step. */
export type Scenario = string | URL | readonly (readonly (KubeObject | UnknownObject)[])[];

/** What to verify, where, and for how long. */
export interface VerifyOptions extends KubectlOptions {
  readonly scenario?: Scenario;
  /** Like `scenario`, with a generated edit as one more step. With neither, objects are generated. */
  readonly samples?: Scenario;
  readonly invariants?: Readonly<Record<string, Invariant>>;
  /** Why a check, an invariant or a family of trials does not apply, by its name. */
  readonly waive?: Readonly<Record<string, string>>;
  /** Picks the generated specs and the order of the trials; 1 by default. */
  readonly seed?: number;
  /** Trials to run, each a family or an id. All by default. */
  readonly only?: readonly string[];
  /** No trial starts after this long; 5 minutes by default. */
  readonly budget?: Duration;
  /** How long a wrong state must last, with the operator silent, to be a finding; 10 s by default. */
  readonly patience?: Duration;
  /** How many trials run side by side, where that is sound; 4 by default. */
  readonly parallel?: number;
  /** Starts a cluster with this many real nodes. It needs Linux and root. */
  readonly nodes?: number;
  /** Archives or references of images to put on those nodes. */
  readonly images?: readonly string[];
  /** Hears how many of the trials are done. */
  onTrial?(done: number, total: number): void;
}

export interface Settings extends VerifyOptions {
  readonly invariants: Readonly<Record<string, Invariant>>;
  readonly waive: Readonly<Record<string, string>>;
  readonly seed: number;
  readonly budget: number;
  readonly patience: number;
  readonly parallel: number;
}

const MOST_LANES = 32;

export function settingsOf(options: VerifyOptions): Settings {
  const { invariants = {}, waive = {}, seed = 1, parallel = 4, nodes, images } = options;
  if (options.scenario && options.samples) refuse("Both a scenario and samples are given: choose one.");
  if (!isRecord(invariants) || Object.values(invariants).some((each) => typeof each !== "function"))
    refuse('"invariants" must be functions by name, such as { "has a leader": (state) => … }.');
  const builtIn = [...Object.keys(CHECKS), ...FAMILIES];
  const taken = Object.keys(invariants).find((name) => builtIn.includes(name));
  if (taken) refuse(`The invariant "${taken}" has the name of a built-in check or fault: rename it.`);
  if (!isRecord(waive)) refuse('"waive" must be reasons by name, such as { leak: "Backups are kept." }.');
  const names = [...builtIn, ...Object.keys(invariants)];
  for (const [name, reason] of Object.entries(waive)) {
    if (!names.includes(name)) refuse(`There is no "${name}" to waive: use one of ${names.join(", ")}.`);
    if (typeof reason !== "string" || !reason.trim()) refuse(`The waiver of "${name}" needs a reason.`);
  }
  for (const id of options.only ?? []) {
    if (!["clean", ...FAMILIES].includes(id.split(":")[0] ?? ""))
      refuse(`There is no trial "${id}": give an id from a report, or one of ${FAMILIES.join(", ")}.`);
  }
  if (nodes !== undefined && options.kubeconfig)
    refuse("A named cluster brings its own nodes, which are used if it has any: give nodes or a kubeconfig.");
  if (images?.length && nodes === undefined) refuse("Images are loaded onto nodes: ask for nodes too.");
  if (nodes !== undefined) whole("number of nodes", nodes, 1, MAX_NODES);
  return {
    ...options,
    invariants,
    waive,
    seed: whole("seed", seed, 0, 2 ** 31 - 1),
    parallel: whole("number of parallel trials", parallel, 1, MOST_LANES),
    budget: span("budget", options.budget ?? "5m"),
    patience: span("patience", options.patience ?? "10s"),
  };
}

function refuse(problem: string): never {
  throw new CannotVerifyError(problem);
}

function whole(what: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  return refuse(`The ${what} must be a whole number from ${least} to ${most}.`);
}

function span(what: string, duration: Duration): number {
  let length: number;
  try {
    length = milliseconds(duration);
  } catch (error) {
    return refuse(`The ${what} is wrong. ${messageOf(error)}`);
  }
  return length >= 1000 ? length : refuse(`The ${what} must be at least "1s".`);
}
