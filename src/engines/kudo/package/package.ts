// A KUDO package, read and checked.
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { SetpointError } from "../../../wire/errors.ts";
import { digest } from "../../../wire/names.ts";
import { readSource, readText, type Source, shownFile, sourceOf } from "../../files/index.ts";
import { mapTasks, type Plan, tasksOf } from "../plans/run.ts";
import { CLEANUP, DEPLOY } from "../plans/schedule.ts";
import { OPERATOR_FILE, type OperatorFile, type Task, templatesOf } from "./operator-file.ts";
import { type Parameter, readParameters } from "./parameters.ts";
import { type Survey, surveyOf } from "./templates.ts";

/** What a template's dot holds. */
export const CONTEXT = [
  "Name",
  "Namespace",
  "Params",
  "Pipes",
  "OperatorName",
  "OperatorVersion",
  "AppVersion",
  "PlanName",
  "PhaseName",
  "StepName",
] as const;

export interface Template extends Survey {
  readonly file: string;
  readonly text: string;
}

export interface PackagePlan extends Plan<Task> {
  /** Of its steps, its tasks and their templates. */
  readonly hash: string;
  /** The parameters that it reads. */
  readonly uses: readonly string[];
}

export interface Package {
  readonly source: Source;
  readonly name: string;
  readonly description?: string;
  readonly operatorVersion: string;
  readonly appVersion?: string;
  readonly parameters: readonly Parameter[];
  readonly tasks: readonly Task[];
  readonly plans: ReadonlyMap<string, PackagePlan>;
  /** Those that tasks name. */
  readonly templates: ReadonlyMap<string, Template>;
  readonly files: readonly string[];
}

export function refuseLine({ file }: Pick<Template, "file">, line: number, problem: string): never {
  throw new SetpointError(`${shownFile(file)}:${line}: ${problem}.`);
}

function readTemplate(folder: string, name: string, at: Source, parameters: readonly Parameter[]): Template {
  const file = join(folder, name);
  if (!file.startsWith(folder + sep) || !existsSync(file))
    at.refuse(
      `names ${JSON.stringify(name)}, which is not in ${shownFile(folder)}: add it, or correct the name`,
    );
  const text = readText(file);
  const template = { file, text, ...surveyOf(text) };
  const unknown = template.parameters.find((used) => !parameters.some((each) => each.name === used.name));
  if (unknown)
    refuseLine(
      template,
      unknown.line,
      `.Params.${unknown.name} is not in params.yaml: add it, or correct the name`,
    );
  const stray = template.fields.find((used) => !CONTEXT.some((each) => each === used.name));
  if (stray)
    refuseLine(template, stray.line, `.${stray.name} does not exist: use one of .${CONTEXT.join(", .")}`);
  if (template.evaluates)
    refuseLine(
      template,
      template.evaluates,
      "tpl is not supported, since it runs values as templates: remove it",
    );
  return template;
}

function checkTasks(source: Source, tasks: readonly Task[], parameters: readonly Parameter[]): void {
  for (const [index, task] of tasks.entries()) {
    const at = source.at("tasks", index);
    if (tasks.findIndex(({ name }) => name === task.name) < index)
      at.at("name").refuse(`is the second task called ${task.name}: rename one`);
    if (task.kind === "Toggle" && !parameters.some(({ name }) => name === task.spec.parameter))
      at.at("spec", "parameter").refuse(`names ${task.spec.parameter}, which is not in params.yaml: add it`);
  }
}

function planOf(
  written: OperatorFile["plans"][string],
  at: Source,
  { tasks, templates, parameters }: Pick<Package, "tasks" | "templates" | "parameters">,
): PackagePlan {
  for (const [phase, { steps }] of written.phases.entries()) {
    for (const [step, { tasks: names }] of steps.entries()) {
      const unknown = names.find((name) => !tasks.some((task) => task.name === name));
      if (unknown)
        at.at("phases", phase, "steps", step, "tasks").refuse(
          `names ${unknown}, which is not a task: add it`,
        );
    }
  }
  const plan = mapTasks(written, (name) => tasks.find((task) => task.name === name) as Task);
  const all = tasksOf(plan);
  const used = all.flatMap(templatesOf).flatMap((name) => templates.get(name) ?? []);
  const pipes = all.flatMap((task) => (task.kind === "Pipe" ? task.spec.pipe.map(({ key }) => key) : []));
  const twice = pipes.find((key, index) => pipes.indexOf(key) < index);
  if (twice) at.refuse(`has two pipes with the key ${twice}: rename one`);
  for (const template of used) {
    const unknown = template.pipes.find(({ name }) => !pipes.includes(name));
    if (unknown)
      at.refuse(`has no pipe for .Pipes.${unknown.name} in ${shownFile(template.file)}: add its Pipe task`);
  }
  const isUsed = (name: string): boolean =>
    all.some((task) => task.kind === "Toggle" && task.spec.parameter === name) ||
    used.some((each) => each.anyParameter || each.parameters.some((mention) => mention.name === name));
  return {
    ...plan,
    hash: digest(JSON.stringify([plan, used.map(({ text }) => text)]), 16),
    uses: parameters.map(({ name }) => name).filter(isUsed),
  };
}

export function readPackage(source: Source): Package {
  const written = source.parse(OPERATOR_FILE);
  const { name, description, operatorVersion, appVersion, tasks } = written;
  const folder = dirname(source.file);
  const paramsFile = join(folder, "params.yaml");
  const hasParams = existsSync(paramsFile);
  const params = hasParams ? readSource(paramsFile, {}) : sourceOf({}, paramsFile);
  const parameters = readParameters(params);
  checkTasks(source, tasks, parameters);
  const templates = new Map<string, Template>();
  for (const [index, task] of tasks.entries()) {
    const at = source.at("tasks", index, "spec");
    for (const each of templatesOf(task))
      if (!templates.has(each))
        templates.set(each, readTemplate(join(folder, "templates"), each, at, parameters));
  }
  const plans = new Map(
    Object.entries(written.plans).map(([key, plan]) => [
      key,
      planOf(plan, source.at("plans", key), { tasks, templates, parameters }),
    ]),
  );
  if (!plans.has(DEPLOY)) source.at("plans").refuse("has no deploy plan: add one");
  for (const [index, { trigger }] of parameters.entries()) {
    const at = params.at("parameters", index, "trigger");
    if (trigger === CLEANUP) at.refuse("names cleanup, which only deletion runs: choose another plan");
    if (trigger !== undefined && !plans.has(trigger))
      at.refuse(`names ${trigger}, which is not a plan: add it`);
  }
  const files = [
    source.file,
    ...(hasParams ? [paramsFile] : []),
    ...[...templates.values()].map(({ file }) => file),
  ];
  return {
    source,
    name,
    description,
    operatorVersion,
    appVersion,
    parameters,
    tasks,
    plans,
    templates,
    files,
  };
}
