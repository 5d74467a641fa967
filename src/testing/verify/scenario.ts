import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { readObjects } from "../../wire/yaml.ts";
import { CannotVerifyError } from "./names.ts";
import type { Scenario } from "./options.ts";

/** Objects that a user applies together. */
export interface Step {
  /** A file's name, or what was generated. */
  readonly title: string;
  readonly objects: readonly UnknownObject[];
  /** The server may refuse a generated step without anyone being at fault. */
  readonly generated?: boolean;
  /** The titles of the steps that it takes at once. */
  readonly parts?: readonly string[];
}

export function stepsOf(scenario: Scenario): Step[] {
  const steps =
    typeof scenario === "string" || scenario instanceof URL
      ? readFolder(scenario instanceof URL ? fileURLToPath(scenario) : scenario)
      : scenario.map((objects, at) => ({ title: `step ${at + 1}`, objects: objects as UnknownObject[] }));
  for (const { title, objects } of steps) {
    const nameless = objects.find(({ metadata }) => !metadata?.name);
    if (nameless) throw new CannotVerifyError(`A ${nameless.kind} in ${title} has no name: give it one.`);
  }
  const filled = steps.filter(({ objects }) => objects.length > 0);
  if (filled.length > 0) return filled;
  throw new CannotVerifyError(
    "The scenario holds no objects: give it a .yaml, .yml or .json file with some.",
  );
}

/** The files of a folder that are steps, in order. */
export function stepFilesIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name))
    .sort();
}

function readFolder(folder: string): Step[] {
  if (!reading(folder, () => statSync(folder).isDirectory()))
    throw new CannotVerifyError(`${folder} is a file: a scenario is a folder with a file for each step.`);
  return reading(folder, () => stepFilesIn(folder)).map((title) => ({
    title,
    objects: objectsIn(join(folder, title)),
  }));
}

export function objectsIn(file: string): UnknownObject[] {
  return reading(file, () => readObjects(readFileSync(file), file));
}

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const problem = messageOf(error);
    throw new CannotVerifyError(
      error instanceof SetpointError ? problem : `Cannot read ${path} (${problem}): check the path.`,
    );
  }
}

export function groupOf({ apiVersion }: Pick<UnknownObject, "apiVersion">): string {
  return apiVersion.includes("/") ? (apiVersion.split("/")[0] ?? "") : "";
}

function identityOf(object: UnknownObject): string {
  const { namespace = "default", name } = object.metadata ?? {};
  return [groupOf(object), object.kind, namespace, name].join("/");
}

/** One step that goes straight to where these steps end. */
export function flattened(steps: readonly Step[]): Step {
  const [first, ...rest] = steps;
  if (first && rest.length === 0) return first;
  const latest = new Map(steps.flatMap(({ objects }) => objects).map((each) => [identityOf(each), each]));
  const parts = steps.flatMap((step) => step.parts ?? step.title);
  return {
    title: `in one step: ${parts.join("; ")}`,
    parts,
    objects: [...latest.values()],
    generated: steps.some(({ generated }) => generated),
  };
}
