import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { violationOf } from "../schema/accepts.ts";
import { converterOf, KEPT } from "../schema/conversion/convert.ts";
import { type Lineage, lineageOf } from "../schema/conversion/lineage.ts";
import type { Kind } from "../schema/kind.ts";
import { pathTo } from "../schema/node.ts";
import type { AnyCrd } from "../schema/openapi.ts";
import type { Version } from "../schema/version.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { stringifyJson } from "../wire/json.ts";
import { isRecord, type KubeObject, type UnknownObject } from "../wire/object.ts";
import { objectsOf } from "./generate/objects.ts";
import { Rules } from "./generate/rules.ts";

/** How to check a resource's conversions. */
export interface RoundTripOptions {
  /** Paths, such as "spec.tls" or "spec.ports[*].public", that `up` and `down` are not meant to carry. */
  readonly lossy?: readonly string[];
  /** Objects to generate in each version; 200 by default. With 0, only the examples are checked. */
  readonly runs?: number;
  /** The same seed gives the same objects; 1 by default. */
  readonly seed?: number;
  /** Objects of any version to check as well. */
  readonly examples?: readonly (KubeObject & { readonly spec?: unknown; readonly status?: unknown })[];
}

interface Difference {
  readonly path: string;
  readonly before: unknown;
  readonly after: unknown;
}

function* differences(before: unknown, after: unknown, path: string): Generator<Difference> {
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    for (const [at, item] of before.entries()) yield* differences(item, after[at], pathTo(path, at));
  } else if (isRecord(before) && isRecord(after)) {
    for (const key of Object.keys({ ...before, ...after }))
      yield* differences(before[key], after[key], pathTo(path, key));
  } else if (!isDeepStrictEqual(before, after)) yield { path: path.slice(1), before, after };
}

/** Matches the path and all below it, where `[*]` stands for any index or key. */
function patternOf(path: string): RegExp {
  const parts = path.split("[*]").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join('(\\[\\d+\\]|\\.[\\w$-]+|\\[".*?"\\])')}($|[.[])`);
}

function withoutKept(object: UnknownObject): UnknownObject {
  const own = Object.entries(object.metadata?.annotations ?? {}).filter(([key]) => !key.startsWith(KEPT));
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(own) } };
}

function worded({ path, before, after }: Difference, other: Version): string {
  const shown = (value: unknown): string => (value === undefined ? "absent" : stringifyJson(value));
  return `${path} was ${shown(before)}, and came back from ${other.name} ${after === undefined ? "" : "as "}${shown(after)}`;
}

/** Makes a function that says what is wrong with the conversions of one object, if anything. */
function judge(
  { names, versions, steps }: Lineage,
  lossy: readonly RegExp[],
): (object: UnknownObject, own: Version) => string | undefined {
  const convert = converterOf(names.group, steps);
  const rules = new Rules();
  const faultVia = (object: UnknownObject, own: Version, other: Version): string | undefined => {
    const there = convert(object, `${names.group}/${other.name}`);
    const invalid =
      violationOf(other.schema(), there) ??
      rules.violationOf(other.schema(), there) ??
      other.problems(there)[0];
    if (invalid) return `as ${other.name} it is invalid: ${invalid}`;
    const [damage] = differences(object, convert(there, object.apiVersion), "");
    if (damage) return `${worded(damage, other)}; make up and down give the same result each time`;
    const written = steps.some(
      ({ from, to, there: up }) => up && [own, other].every((each) => each === from || each === to),
    );
    const lost = [...differences(object, convert(withoutKept(there), object.apiVersion), "")].find(
      ({ path }) => written && !path.startsWith("metadata") && !lossy.some((pattern) => pattern.test(path)),
    );
    const path = lost?.path.replace(/\[\d+\]/g, "[*]");
    return (
      lost &&
      `${worded(lost, other)}; carry it in up and down, or add "${path}" to lossy if ${other.name} cannot hold it`
    );
  };
  return (object, own) => {
    try {
      return (
        versions
          .map((other) => other !== own && faultVia(object, own, other))
          .find((fault) => fault !== false && fault !== undefined) || undefined
      );
    } catch (error) {
      return messageOf(error).replace(/\.$/, "");
    }
  };
}

/**
 * Converts generated objects of each version to every other and back. It needs no cluster. It throws, with the
 * smallest such object, if a conversion throws, gives an invalid object, or drops a field that is not `lossy`.
 */
export function checkRoundTrips(kind: Kind, options: RoundTripOptions = {}): void {
  const { lossy = [], runs = 200, seed = 1, examples = [] } = options;
  const lineage = lineageOf(kind);
  if (!lineage || lineage.steps.length === 0)
    throw new SetpointError(
      `${kind.kind} has no previous version: give the newest version of a resource that has several.`,
    );
  if (!Number.isInteger(runs) || runs < (examples.length > 0 ? 0 : 1))
    throw new SetpointError(`runs cannot be ${runs}: give a whole number, and examples if it is 0.`);
  const faultOf = judge(lineage, lossy.map(patternOf));
  const fail = (object: UnknownObject, fault: string | undefined, origin: string): never => {
    throw new SetpointError(
      `A round trip of ${kind.kind} fails: ${fault}. ${origin}: ${stringifyJson(object)}`,
    );
  };
  for (const example of examples) {
    const own = lineage.versions.find(({ name }) => example.apiVersion === `${kind.group}/${name}`);
    if (!own)
      throw new SetpointError(
        `An example is of ${example.apiVersion}: give a version that ${kind.kind} has.`,
      );
    const object = own.withDefaults(example) as UnknownObject;
    const fault = violationOf(own.schema(), object) ?? faultOf(object, own);
    if (fault) fail(object, fault, "The example");
  }
  const crd = kind.definition?.crd() as unknown as AnyCrd;
  for (const own of runs > 0 ? lineage.versions : []) {
    const { objects, leftOut } = objectsOf(crd, own.name, (object) => own.problems(object).length === 0);
    if (leftOut.length > 0 && !examples.some(({ apiVersion }) => apiVersion.endsWith(`/${own.name}`))) {
      throw new SetpointError(
        `No random value meets the rules of ${leftOut[0]} in ${kind.kind} ${own.name}: give examples that set it.`,
      );
    }
    const property = fc.property(objects, (object) => faultOf(object, own) === undefined);
    const [smallest] = fc.check(property, { seed, numRuns: runs }).counterexample ?? [];
    if (smallest)
      fail(
        smallest,
        faultOf(smallest, own) ?? "a conversion gives different results each time",
        `With seed ${seed}, the object`,
      );
  }
}
