import type { Command } from "commander";
import { sayError } from "../terminal.ts";

export const OPERATOR =
  "a TypeScript file, an engine's file such as watches.yaml, a folder that holds one, or a shipped operator's name";

/** Collects the values of a flag that may be repeated. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** Makes the command report a wrong call in one line. `call` is how a user types it. */
export function withUsageErrors(command: Command, call: string): Command {
  return command.configureOutput({
    outputError: (text) =>
      sayError(`${text.replace(/^error: /, "").replace(/\.?\s*$/, "")}; see "${call} --help".`),
  });
}

/** Adds a command. Its action should import its code, so that the others do not pay for loading it. */
export function declare(parent: Command, name: string, description: string): Command {
  const path = parent.parent ? `${parent.parent.name()} ${parent.name()}` : parent.name();
  return withUsageErrors(parent.command(name).description(description), `${path} ${name}`);
}

/** The flag `-o`, with the formats that every command has, and `others`. */
export function output(...others: readonly string[]): [flags: string, help: string] {
  const formats = ["text (the default)", "json", "yaml", ...others];
  return ["-o, --output <format>", `${formats.slice(0, -1).join(", ")} or ${formats.at(-1)}`];
}
