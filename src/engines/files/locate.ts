import { statSync } from "node:fs";
import { join } from "node:path";

export const ENGINE_FILES = ["watches.yaml", "operator.yaml", "hooks.yaml"] as const;

export function isEngineFile(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

/** The engine's file that a folder stands for, if it has one. */
export function engineFileIn(folder: string): string | undefined {
  return ENGINE_FILES.flatMap((name) => [name, name.replace(".yaml", ".yml")])
    .map((name) => join(folder, name))
    .find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
}
