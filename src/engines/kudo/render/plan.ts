// Renders a whole plan before any of it runs, so that a fault in a late step stops it before an early one deletes.
import { ReconcileError } from "../../../runtime/outcome.ts";
import { childName } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import type { Blueprint, Instance, Manifest, PackageTree, Work } from "../model.ts";
import { type Task, templatesOf } from "../package/operator-file.ts";
import type { CONTEXT, PackagePlan } from "../package/package.ts";
import { booleanOf, nounOf, typedValue } from "../package/parameters.ts";
import { mapTasks, type Plan, type Slot, tasksOf } from "../plans/run.ts";
import { type Renderer, type Request, renderDocuments } from "./documents.ts";
import { labelled, manifestOf } from "./manifests.ts";
import { pipePodOf } from "./pipe-pod.ts";

export interface Occasion {
  readonly blueprint: Blueprint;
  readonly instance: Instance;
  readonly plan: string;
  /** As templates see them. */
  readonly values: Readonly<Record<string, unknown>>;
}

type TaskOf<Kind> = Extract<Task, { kind: Kind }>;

function pipeName({ instance, plan }: Occasion, key: string): string {
  return childName(instance.metadata.name, plan, key);
}

function childParameters(
  { package: child }: PackageTree,
  template: string,
  documents: readonly unknown[],
): object {
  const refuse = (problem: string): never => {
    throw new ReconcileError("TemplateError", oneLine(`${template} ${problem}.`, 600));
  };
  const [given = {}, second] = documents;
  if (!isRecord(given) || second !== undefined) return refuse("must render one mapping of parameters");
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const { type } =
        child.parameters.find((each) => each.name === name) ??
        refuse(`sets ${name}, which is not a parameter of ${child.name}: remove it`);
      return [name, typedValue(type, value) ?? refuse(`must give ${nounOf(type)} for ${name}`)];
    }),
  );
}

function childWork(
  { name: task, spec }: TaskOf<"KudoOperator">,
  documents: unknown[],
  occasion: Occasion,
): Work {
  const { blueprint, instance } = occasion;
  const child = blueprint.children.get(task) as PackageTree;
  const name = spec.instanceName ?? childName(instance.metadata.name, child.package.name);
  const parameters = childParameters(child, spec.parameterFile ?? task, documents);
  const { apiVersion, kind } = child.kind;
  const object = labelled(
    { apiVersion, kind, metadata: { name }, spec: { parameters } },
    blueprint,
    instance,
  );
  return { kind: "Apply", templates: [], objects: [{ template: "", object }] };
}

function pipeWork({ name: task, spec }: TaskOf<"Pipe">, documents: unknown[], occasion: Occasion): Work {
  const { blueprint, instance } = occasion;
  const files = spec.pipe.map(({ file, envFile, kind, key }) => {
    const target = { apiVersion: "v1", kind, metadata: { name: pipeName(occasion, key) } };
    return {
      path: envFile ?? (file as string),
      env: !file,
      target: manifestOf(target, task, blueprint, instance),
    };
  });
  const pod = pipePodOf(documents, {
    template: spec.pod,
    name: pipeName(occasion, task),
    image: blueprint.pipeImage,
    paths: files.map(({ path }) => path),
  });
  return { kind: "Pipe", pod: manifestOf(pod, spec.pod, blueprint, instance), files };
}

function isOn({ name, spec: { parameter } }: TaskOf<"Toggle">, { values }: Occasion): boolean {
  const value = values[parameter];
  const on = typeof value === "string" ? booleanOf(value) : undefined;
  if (on !== undefined) return on;
  throw new ReconcileError(
    "InvalidParameter",
    `The task ${name} needs ${parameter} to be true or false: set it.`,
  );
}

function addressOf({ apiVersion, kind, metadata: { name, namespace } }: Manifest): Manifest {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** `rendered` holds the documents of each of the task's templates. */
function workOf(task: Task, rendered: unknown[][], occasion: Occasion): Work {
  if (task.kind === "Dummy") return { kind: "Dummy", ...task.spec };
  if (task.kind === "Pipe") return pipeWork(task, rendered.flat(), occasion);
  if (task.kind === "KudoOperator") return childWork(task, rendered.flat(), occasion);
  const templates = task.spec.resources;
  const objects = templates.flatMap((template, at) =>
    (rendered[at] ?? []).map((document) => ({
      template,
      object: manifestOf(document, template, occasion.blueprint, occasion.instance),
    })),
  );
  if (task.kind === "Toggle" ? isOn(task, occasion) : task.kind === "Apply")
    return { kind: "Apply", templates, objects };
  return { kind: "Delete", objects: objects.map(({ object }) => addressOf(object)) };
}

export async function renderPlan(occasion: Occasion, render: Renderer): Promise<Plan<Slot<Work>>> {
  const { blueprint, instance, values } = occasion;
  const pack = blueprint.package;
  const plan = pack.plans.get(occasion.plan) as PackagePlan;
  const pipes = tasksOf(plan).flatMap((task) => (task.kind === "Pipe" ? task.spec.pipe : []));
  const common = {
    Name: instance.metadata.name,
    Namespace: instance.metadata.namespace,
    OperatorName: pack.name,
    OperatorVersion: pack.operatorVersion,
    AppVersion: pack.appVersion ?? "",
    PlanName: occasion.plan,
    Params: values,
    Pipes: Object.fromEntries(pipes.map(({ key }) => [key, pipeName(occasion, key)])),
  };
  const requests = mapTasks(plan, (task, { phase, step }): Request[] =>
    templatesOf(task).map((template) => ({
      template,
      context: { ...common, PhaseName: phase, StepName: step } satisfies Record<
        (typeof CONTEXT)[number],
        unknown
      >,
    })),
  );
  const documents = await renderDocuments(tasksOf(requests).flat(), blueprint, render);
  return mapTasks(plan, (task, _, index) => {
    const work = workOf(task, documents.splice(0, templatesOf(task).length), occasion);
    return { index, name: task.name, work };
  });
}
