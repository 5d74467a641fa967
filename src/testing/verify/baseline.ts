import { Namespace } from "../../kinds/index.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { messageOf } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { storedKind } from "../crds.ts";
import { firstObjects } from "../generate/changes.ts";
import { Reference } from "./judge/reference.ts";
import type { Laboratory } from "./laboratory.ts";
import { CannotVerifyError } from "./names.ts";
import { editsOf } from "./plan.ts";
import type { Step } from "./scenario.ts";
import type { Subject } from "./subject/subject.ts";
import type { Recording } from "./trial/recording.ts";
import { proveCollector } from "./world/collector.ts";
import type { Stage } from "./world/stage.ts";

/** The scenario as it will be replayed, and its clean runs. */
export interface Baseline {
  readonly steps: readonly Step[];
  readonly runs: readonly [Recording, ...Recording[]];
}

const TRIES = 3;

/** First steps made from the CRDs alone, the most promising first. */
export function generatedSteps({ crds, parents }: Subject, seed: number): Step[] {
  const own = crds.filter(({ spec }) =>
    parents.some(({ group, kind }) => group === spec.group && kind === spec.names.kind),
  );
  const choices = own
    .map((crd) => firstObjects(crd as AnyCrd, storedKind(crd).version, seed))
    .filter((each) => each.length > 0);
  if (choices.length === 0)
    throw new CannotVerifyError(
      "The operator has no kind of its own to generate objects of: give it samples or a scenario.",
    );
  return Array.from({ length: TRIES }, (_, at) => {
    const objects = choices.flatMap((each) => each[at] ?? []);
    const told = objects.map(
      ({ kind, spec = {} }) => `a generated ${kind} with the spec ${stringifyJson(spec)}`,
    );
    return { title: told.join(" and "), objects, generated: true };
  });
}

/** Makes the scenario's namespaces once, as each takes seconds to delete, and checks its kinds. */
export async function prepare(stage: Stage, steps: readonly Step[]): Promise<Step[]> {
  const isPremise = (object: UnknownObject): boolean =>
    object.apiVersion === "v1" &&
    object.kind === Namespace.kind &&
    !stage.isParentKind(object) &&
    stage.subject.parents.length > 0;
  for (const { title, objects } of steps) {
    for (const object of objects) {
      try {
        await stage.kindOf(object);
        if (isPremise(object)) await stage.ensureNamespace(object.metadata?.name ?? "", object.metadata);
      } catch (error) {
        throw new CannotVerifyError(`The server rejects ${title}: ${messageOf(error)}`);
      }
    }
  }
  const kept = steps.map((step) => ({ ...step, objects: step.objects.filter((each) => !isPremise(each)) }));
  return kept.filter(({ objects }) => objects.length > 0);
}

/** Proves the garbage collector on each custom kind in the steps, or else on a built-in one. */
export async function proveCollection(stage: Stage, steps: readonly Step[]): Promise<void> {
  const { client } = await stage.cluster.namespace();
  const custom = steps
    .flatMap(({ objects }) => objects)
    .filter(({ apiVersion }) =>
      stage.subject.crds.some(({ spec }) => apiVersion.startsWith(`${spec.group}/`)),
    );
  const owners = new Map(custom.toReversed().map((object) => [object.kind, object]));
  const plain = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "owner" } };
  const prove = async (owner: UnknownObject): Promise<void> =>
    proveCollector(client, await stage.kindOf(owner), owner, stage.signal);
  // An object that the server rejects is reported by the clean run, with its file's name.
  const refused = (error: unknown): Promise<void> =>
    error instanceof CannotVerifyError || stage.signal.aborted ? Promise.reject(error) : prove(plain);
  for (const owner of owners.size > 0 ? owners.values() : [plain]) await prove(owner).catch(refused);
}

/** The first clean run, which also finds out whether the operator keeps to its namespace. */
async function firstRun(laboratory: Laboratory, steps: readonly Step[]): Promise<Recording> {
  const { lanes, stage } = laboratory;
  const run = await laboratory.play({ id: "clean", steps }, "first");
  const idle = !run.violation && !run.inconclusive && !run.writes.some(({ step }) => step >= 0);
  if (lanes.confines && (run.strayed || idle)) {
    lanes.runAsWritten(run.strayed ?? "the operator ignores other namespaces");
    stage.habits.watches = 0;
    return firstRun(laboratory, steps);
  }
  if (run.violation?.check === "survives" && run.step < 0)
    throw new CannotVerifyError(
      run.violation.message.replace("The operator died", "The operator will not start"),
    );
  if (!idle || steps[0]?.generated) return run;
  throw new CannotVerifyError(
    "The operator wrote nothing in the clean run, so there is nothing to verify: check that it watches the scenario's objects.",
  );
}

function wasCarriedOut({ writes, complaints, inconclusive, violation }: Recording, step: number): boolean {
  return !inconclusive && !violation && !complaints[step] && writes.some((write) => write.step === step);
}

/** `choices` are scenarios of which the first that the operator carries out is taken. */
export async function firstOf(
  laboratory: Laboratory,
  choices: readonly (readonly Step[])[],
): Promise<Baseline> {
  let best: Baseline | undefined;
  for (const steps of choices) {
    const run = await firstRun(laboratory, steps);
    if (run.violation || wasCarriedOut(run, 0)) return { steps, runs: [run] };
    if (!best || best.runs[0].inconclusive) best = { steps, runs: [run] };
  }
  const { inconclusive, writes = [] } = best?.runs[0] ?? {};
  if (best && !inconclusive && writes.length > 0) return best;
  throw new CannotVerifyError(
    inconclusive ?? "The operator wrote nothing for generated objects: give it samples or a scenario.",
  );
}

/** Adds an edit that the operator carries out, so that its updates meet the faults too. */
export async function withEdit(laboratory: Laboratory, baseline: Baseline): Promise<Baseline> {
  const { subject, settings } = laboratory.stage;
  laboratory.keep(baseline.steps, baseline.runs);
  const edits = editsOf(subject, baseline.steps, settings.seed).filter(({ type }) => type === "nudge");
  for (const { forth } of edits.slice(0, TRIES)) {
    const steps = [...baseline.steps, forth];
    const run = await laboratory.play({ id: "clean", steps }, "clean");
    if (wasCarriedOut(run, steps.length - 1)) return { steps, runs: [run] };
  }
  return baseline;
}

/** Two more clean runs, side by side if they can be, show what varies and whether copies get along. */
export async function referenceOf(
  laboratory: Laboratory,
  { steps, runs: [first] }: Baseline,
): Promise<Reference> {
  const { lanes } = laboratory;
  const isWhole = ({ states }: Recording): boolean => states.length === steps.length;
  const again = (): Promise<Recording[]> =>
    Promise.all(
      Array.from({ length: Math.min(2, lanes.width) }, () =>
        laboratory.play({ id: "clean", steps }, "clean"),
      ),
    );
  let more = await again();
  // A port or a lock file would do it.
  if (lanes.width > 1 && more.some((run) => !isWhole(run) || run.writes.length === 0)) {
    lanes.reason = "two copies of the operator cannot run at once";
    more = await again();
  }
  const runs = [first, ...more.filter(isWhole)] as const;
  laboratory.keep(steps, runs);
  laboratory.base = new Reference(runs);
  return laboratory.base;
}
