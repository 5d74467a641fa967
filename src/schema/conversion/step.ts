import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../wire/errors.ts";
import { deepFreeze, isRecord, type ObjectMeta } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";
import { defined } from "../node.ts";
import type { Version } from "../version.ts";
import { differences, type Kept, restored } from "./kept.ts";
import { isPartial, pruned } from "./shape.ts";

/** The parts of an object that differ between versions. */
export interface Body {
  readonly spec?: unknown;
  readonly status?: unknown;
}

/** An author's `up` or `down`. */
export type Converter = (object: { metadata: ObjectMeta; spec: unknown; status: unknown }) => unknown;

/** The way from one version to its neighbour, and back. */
export interface Step {
  readonly from: Version;
  readonly to: Version;
  readonly there: Converter | undefined;
  readonly back: Converter | undefined;
}

/** After an edit, kept values are tried one by one, which costs a conversion each. */
const MOST_TRIALS = 100;

export function reversed({ from, to, there, back }: Step): Step {
  return { from: to, to: from, there: back, back: there };
}

function filled(version: Version, body: Body): Body {
  const { spec, status } = version.withDefaults({ apiVersion: "", kind: "", ...body });
  return defined({ spec, status: body.status === undefined ? undefined : status });
}

/** The standard fields mean the same in every version, so no function has a say in them. */
function withStandardStatus(result: Body, source: Body): Body {
  if (!isRecord(source.status)) return defined({ spec: result.spec });
  const { observedGeneration, conditions } = source.status;
  const own = isRecord(result.status) ? result.status : {};
  return { ...result, status: defined({ ...own, observedGeneration, conditions }) };
}

function fitted(version: Version, body: Body, mistyped: (problem: string) => void = () => {}): Body {
  const part = (key: keyof Body): unknown =>
    body[key] === undefined
      ? undefined
      : pruned(version.schema().properties?.[key] ?? {}, body[key], key, mistyped);
  return defined({ spec: part("spec"), status: part("status") });
}

function called({ to, there }: Step, body: Body, metadata: ObjectMeta): Body {
  const given = deepFreeze({ metadata, spec: body.spec, status: body.status ?? {} });
  const result = plainJson(there ? there(given) : body, "the result");
  if (!isRecord(result) || !isRecord(result.spec))
    throw new Error("the function must return an object with a spec");
  const status = result.status ?? body.status;
  return fitted(to, withStandardStatus({ spec: result.spec, status }, body), (problem) => {
    throw new Error(`in ${to.name}, ${problem}`);
  });
}

/** The conversion alone, with nothing kept or put back. */
export function converted(step: Step, body: Body, metadata: ObjectMeta): Body {
  const { from, to } = step;
  const spec = from.schema().properties?.spec;
  if (body.spec !== undefined && !isPartial(spec, body.spec)) return filled(to, called(step, body, metadata));
  // Server-side apply converts fragments to learn which fields to remove. A default added here would never go.
  for (const attempt of body.spec === undefined ? [] : [body, filled(from, body)]) {
    try {
      return called(step, attempt, metadata);
    } catch {
      // The function was written for whole objects.
    }
  }
  return fitted(to, body);
}

function attempted(step: Step, body: Body, metadata: ObjectMeta): Body | undefined {
  try {
    return converted(step, body, metadata);
  } catch {
    return undefined;
  }
}

/** Puts back what still fits. Nothing is put back that would change what the source's version says. */
function withKept(step: Step, source: Body, plain: Body, kept: readonly Kept[], metadata: ObjectMeta): Body {
  const back = reversed(step);
  const expected = [source, attempted(back, plain, metadata) ?? source];
  const trial = (entries: readonly Kept[]): Body | undefined => {
    const candidate = withStandardStatus(fitted(step.to, restored(plain, entries)), source);
    if (candidate.spec === undefined && source.spec !== undefined) return undefined;
    const seen = attempted(back, candidate, metadata);
    return expected.some((each) => isDeepStrictEqual(each, seen)) ? candidate : undefined;
  };
  const whole = trial(kept);
  if (whole) return whole;
  const accepted: Kept[] = [];
  let result = plain;
  // Halving finds the few entries that conflict among the many that do not.
  const groups = [kept];
  for (let trials = 0; trials < MOST_TRIALS; trials++) {
    const group = groups.shift();
    if (!group) break;
    const candidate = trial([...accepted, ...group]);
    const half = group.length >> 1;
    if (candidate) {
      result = candidate;
      for (const entry of group) accepted.push(entry);
    } else if (half > 0) groups.unshift(group.slice(0, half), group.slice(half));
  }
  return result;
}

/** Converts, puts back what was kept of the target version, and finds what to keep of the source's. */
export function taken(
  step: Step,
  source: Body,
  kept: readonly Kept[],
  metadata: ObjectMeta,
): { body: Body; lost: readonly Kept[] } {
  let plain: Body;
  try {
    plain = converted(step, source, metadata);
  } catch (cause) {
    throw new Error(`from ${step.from.name} to ${step.to.name}: ${messageOf(cause)}`, { cause });
  }
  const body = kept.length > 0 ? withKept(step, source, plain, kept, metadata) : plain;
  const seen = attempted(reversed(step), body, metadata);
  return { body, lost: seen ? differences(step.from.schema(), source, seen) : [] };
}
