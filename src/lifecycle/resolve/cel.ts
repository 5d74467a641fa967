import { Environment } from "@marcbachmann/cel-js";
import { messageOf } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Release } from "../catalog/model.ts";
import { propertiesOf } from "../catalog/properties.ts";
import { kubeVersionOf, parseVersion, type Version } from "../catalog/versions.ts";
import { withinTime } from "../sources/time-limit.ts";

/** For all the rules of one resolution. A rule takes some tens of milliseconds over 7,000 bundles. */
const TIME_MS = 5000;

/** The releases that a rule accepts, or why it cannot be run. */
export type Verdict = ReadonlySet<Release> | string;

/** Runs the CEL rules of constraints. They are strangers' code, so their time is limited. */
export class Rules {
  readonly #releases: () => Iterable<Release>;
  readonly #verdicts = new Map<string, Verdict>();
  #timeLeft: number;

  constructor(releases: () => Iterable<Release>, timeMs: number = TIME_MS) {
    this.#releases = releases;
    this.#timeLeft = timeMs;
  }

  verdict(rule: string): Verdict {
    const verdict = this.#verdicts.get(rule) ?? this.#run(rule);
    this.#verdicts.set(rule, verdict);
    return verdict;
  }

  #run(rule: string): Verdict {
    const accepted = new Set<Release>();
    const filter = (): void => {
      const test = compile(rule);
      for (const release of this.#releases()) if (test(release)) accepted.add(release);
    };
    const started = performance.now();
    try {
      return withinTime(this.#timeLeft, filter) ? accepted : "takes too long";
    } catch (error) {
      return `is not valid (${oneLine(messageOf(error).split("\n")[0] ?? "", 120)})`;
    } finally {
      this.#timeLeft -= performance.now() - started;
    }
  }
}

/** What is wrong with the rule's syntax or types, if anything. */
export function flawOf(rule: string): string | undefined {
  const verdict = new Rules(() => []).verdict(rule);
  return typeof verdict === "string" ? verdict : undefined;
}

/** Throws if the rule is not a condition in CEL. */
function compile(rule: string): (release: Release) => boolean {
  const program = new Environment({ homogeneousAggregateLiterals: false })
    .registerVariable("properties", "list<map<string, dyn>>")
    .registerFunction("semver_compare(dyn, dyn): int", (a: unknown, b: unknown) =>
      BigInt(tolerant(a).compare(tolerant(b))),
    )
    .parse(rule);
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
