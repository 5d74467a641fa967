import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import { identityOf, type Manifest, type Rendered, titleOf, type Work } from "../model.ts";
import { activeTasks, type Outcome, type Run } from "../plans/run.ts";
import { CONVERGING } from "../plans/schedule.ts";
import { fieldAt, mark, podTemplateOf, recordsAt } from "../render/manifests.ts";
import { type Children, healthOf } from "./children.ts";
import { endOf, isOneOff, launch } from "./one-off.ts";

type Apply = Extract<Work, { kind: "Apply" }>;

/** An outcome, and what is left to do if that has changed. */
export interface Attempt extends Outcome {
  readonly left?: Work;
}

const HASH_ANNOTATION = "kudo.dev/dependencies-hash";
const SKIP_ANNOTATION = "kudo.dev/skip-hash-calculation";

/** Of these objects, the ConfigMaps and Secrets that its Pods mount. */
function mountedBy(object: Manifest, known: readonly Rendered[]): Manifest[] {
  return recordsAt(podTemplateOf(object), "spec", "volumes").flatMap((volume) => {
    const names = {
      ConfigMap: fieldAt(volume, "configMap", "name"),
      Secret: fieldAt(volume, "secret", "secretName"),
    };
    const found = known.find(
      ({ object: { kind, metadata } }) =>
        (kind === "ConfigMap" || kind === "Secret") &&
        metadata.name === names[kind] &&
        metadata.namespace === object.metadata.namespace,
    )?.object;
    return found && found.metadata.annotations?.[SKIP_ANNOTATION] === undefined ? [found] : [];
  });
}

/** As in KUDO, Pods are replaced when a plan changes a ConfigMap or Secret that they mount. */
function withMountsHash(object: Manifest, known: readonly Rendered[]): Manifest {
  const copy = structuredClone(object);
  const template = podTemplateOf(copy);
  const mounted = mountedBy(object, known).map((each) => [each.data, each.stringData, each.binaryData]);
  if (!template || mounted.length === 0) return object;
  mark(template, "annotations", { [HASH_ANNOTATION]: digest(stringifyJson(mounted), 16) });
  return copy;
}

/** What the tasks beside this one have yet to apply. Pods that went ahead would keep the old content for good. */
function owedBeside(work: Apply, run: Run<Work>, children: Children): Rendered[] {
  const applied = children.kept.filter((each) => each.run === run.id).map(({ object }) => identityOf(object));
  return activeTasks(run)
    .flatMap((task) => (task.work?.kind === "Apply" && task.work !== work ? task.work.objects : []))
    .filter(({ object }) => !applied.includes(identityOf(object)));
}

async function ensure(children: Children, item: Rendered, work: Apply, run: Run<Work>): Promise<Outcome> {
  const [owed] = mountedBy(item.object, owedBeside(work, run, children));
  if (owed) return { state: "IN_PROGRESS", message: `${titleOf(item.object)}: Waiting for ${titleOf(owed)}` };
  const object = withMountsHash(item.object, [...work.objects, ...children.kept]);
  const once = isOneOff(object);
  const stored = once
    ? await launch(children, object, run.id, !CONVERGING.includes(run.plan))
    : await children.apply({ ...item, object }, run.id);
  if (!stored)
    return { state: "IN_PROGRESS", message: `${titleOf(object)}: Waiting for an earlier one to go` };
  const { state, message: why } = healthOf(stored);
  const message = `${titleOf(object)}: ${why}`;
  const end = once && endOf(stored);
  if (end === "failed") return { state: "FATAL_ERROR", message };
  if (once ? end : state === "ready") return { state: "COMPLETE" };
  return { state: state === "failed" ? "ERROR" : "IN_PROGRESS", message };
}

/** Applies every object, and is complete once all are healthy. */
export async function apply(children: Children, work: Apply, run: Run<Work>): Promise<Attempt> {
  const outcomes: Outcome[] = [];
  for (const item of work.objects) outcomes.push(await ensure(children, item, work, run));
  children.release(work.templates, run.id);
  // A Job that has run may be removed by its time to live, and must not run again.
  const objects = work.objects.filter(
    ({ object }, at) => !isOneOff(object) || outcomes[at]?.state !== "COMPLETE",
  );
  const [worst = { state: "COMPLETE" }] = ["FATAL_ERROR", "ERROR", "IN_PROGRESS"].flatMap((state) =>
    outcomes.filter((each) => each.state === state),
  );
  return { ...worst, left: { ...work, objects } };
}
