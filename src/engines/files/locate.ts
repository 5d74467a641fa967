import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { isRecord } from "../../wire/object.ts";
import { readSources, type Source } from "./source.ts";

export const ENGINE_FILES = ["watches.yaml", "operator.yaml", "hooks.yaml"] as const;
export const SETTINGS_FILE = "setpoint.yaml";
export const CRD_FOLDERS = ["config/crd/bases", "crds"];
/** What any engine reads beside its file, if it is there. */
export const BESIDE: readonly string[] = [SETTINGS_FILE, ...CRD_FOLDERS];

export function isEngineFile(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

/** The engine's file that a folder stands for, if it has one. */
export function engineFileIn(folder: string): string | undefined {
  const found = ENGINE_FILES.flatMap((name) => [name, name.replace(".yaml", ".yml")])
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  return found.length > 1 ? (found.find(describesOperator) ?? found[0]) : found[0];
}

export function isCrd({ value }: Source): boolean {
  return isRecord(value) && value.kind === "CustomResourceDefinition";
}

export function isHookController({ value }: Source): boolean {
  if (!isRecord(value)) return false;
  // Either will do, so that a slip in the other is reported.
  const ofGroup = typeof value.apiVersion === "string" && value.apiVersion.startsWith("metacontroller.");
  return ofGroup || value.kind === "CompositeController" || value.kind === "DecoratorController";
}

export function isKudoPackage({ value }: Source): boolean {
  return (
    isRecord(value) && !("kind" in value) && ["operatorVersion", "tasks", "plans"].some((key) => key in value)
  );
}

/** Whether a YAML file is an engine's, for a command that takes manifests too. Many of those are operator.yaml. */
export function describesOperator(file: string): boolean {
  if (/^watches\./.test(basename(file))) return true;
  let documents: Source[];
  try {
    documents = readSources(file).filter((each) => !isCrd(each));
  } catch {
    // Whoever reads it next reports the fault.
    return false;
  }
  const [first] = documents;
  if (!first) return false;
  const isWatches = ["chart", "role", "playbook"].some((key) => first.at(0, key).value !== undefined);
  return isWatches || isKudoPackage(first) || documents.every(isHookController);
}
