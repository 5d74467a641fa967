// What `-o` chooses, which is the same for every command that has a result.
import { jsonLine } from "../runtime/log.ts";
import { writeYaml } from "../wire/yaml.ts";
import { oneOf } from "./flags.ts";
import { print } from "./terminal.ts";

export interface OutputFlags {
  readonly output?: string | undefined;
}

/** Text for people, JSON or YAML for programs, or one of the command's `others`. */
export function outputOf<const Other extends string = never>(
  { output = "text" }: OutputFlags,
  ...others: readonly Other[]
): "text" | "json" | "yaml" | Other {
  return oneOf("--output", output, ["text", "json", "yaml", ...others]);
}

export function printData(format: "json" | "yaml", value: object): void {
  process.stdout.write(format === "json" ? jsonLine(value, 2) : writeYaml([value]));
}

/** Checks the flag, and gives what prints a result: as `lines` for people, or whole as JSON or YAML. */
export function printerFor(flags: OutputFlags): (result: object, lines: () => readonly string[]) => void {
  const format = outputOf(flags);
  return (result, lines) => (format === "text" ? lines().forEach(print) : printData(format, result));
}
