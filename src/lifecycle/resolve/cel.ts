import { Environment } from "@marcbachmann/cel-js";
import { messageOf } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Release, Requirement } from "../catalog/model.ts";
import { partsOf, propertiesOf } from "../catalog/properties.ts";
import { kubeVersionOf, parseVersion, type Version } from "../catalog/versions.ts";
import { withinTime } from "../sources/time-limit.ts";
import { Unsatisfiable } from "./request.ts";

/** For all the rules of one resolution. A rule takes some tens of milliseconds over 7,000 bundles. */
const TIME_MS = 5000;

interface Compiled {
  readonly flaw?: string;
  readonly test: (release: Release) => boolean;
  readonly results: Map<Release, boolean>;
}

/** Runs the CEL rules of constraints. They are strangers' code, so their time is limited. */
export class Rules {
  readonly #compiled = new Map<string, Compiled>();
  #environment: Environment | undefined;
  #timeLeft: number;

  constructor(timeMs: number = TIME_MS) {
    this.#timeLeft = timeMs;
  }

  /** What is wrong with the syntax or the types of a rule in the requirement, if anything. */
  flawIn(requirement: Requirement): string | undefined {
    return rulesIn(requirement)
      .map((rule) => this.#compile(rule).flaw)
      .find(Boolean);
  }

  accepts(rule: string, release: Release): boolean {
    this.#run(rule, [release]);
    return this.#compile(rule).results.get(release) === true;
  }

  /** Runs the requirement's rules on many releases, for the cost of one time limit. */
  prepare(requirement: Requirement, releases: readonly Release[]): void {
    for (const rule of rulesIn(requirement)) this.#run(rule, releases);
  }

  #run(rule: string, releases: readonly Release[]): void {
    const { test, results } = this.#compile(rule);
    const untested = releases.filter((release) => !results.has(release));
    if (untested.length === 0) return;
    const started = performance.now();
    const ended = withinTime(this.#timeLeft, () => {
      for (const release of untested) results.set(release, test(release));
    });
    this.#timeLeft -= performance.now() - started;
    // To pass over the bundle instead would let the machine's load choose the version.
    if (!ended) {
      throw new Unsatisfiable(
        `The CEL rule "${oneLine(rule, 120)}" of a constraint takes too long: ask its publisher to simplify it, or choose another version.`,
      );
    }
  }

  #compile(rule: string): Compiled {
    let compiled = this.#compiled.get(rule);
    try {
      this.#environment ??= environment();
      compiled ??= { test: testOf(rule, this.#environment), results: new Map() };
    } catch (error) {
      const flaw = `is not valid (${oneLine(messageOf(error).split("\n")[0] ?? "", 120)})`;
      compiled = { flaw, test: (): boolean => false, results: new Map() };
    }
    this.#compiled.set(rule, compiled);
    return compiled;
  }
}

function rulesIn(requirement: Requirement): string[] {
  if ("api" in requirement || "package" in requirement) return [];
  return "cel" in requirement ? [requirement.cel] : partsOf(requirement)[1].flatMap(rulesIn);
}

function environment(): Environment {
  return new Environment({ homogeneousAggregateLiterals: false })
    .registerVariable("properties", "list<map<string, dyn>>")
    .registerFunction("semver_compare(dyn, dyn): int", (a: unknown, b: unknown) =>
      BigInt(tolerant(a).compare(tolerant(b))),
    );
}

/** Throws if the rule is not a condition in CEL. */
function testOf(rule: string, known: Environment): (release: Release) => boolean {
  const program = known.parse(rule);
  const { valid, type, error } = program.check();
  if (!valid) throw error ?? new Error("its types do not agree");
  if (type !== "bool" && type !== "dyn") throw new Error(`it gives ${type}, and not true or false`);
  return (release) => {
    try {
      return program({ properties: propertiesOf(release) }) === true;
    } catch {
      // As in OLM: a rule that reads a field which this release lacks does not match it.
      return false;
    }
  };
}

function tolerant(value: unknown): Version {
  const version = parseVersion(String(value)) ?? kubeVersionOf(String(value));
  if (version) return version;
  throw new Error("not a version");
}
