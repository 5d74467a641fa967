// What an operator's image runs. Like the flags, it needs neither commander nor esbuild.

import { parseArgs } from "node:util";
import { isOperator } from "../runtime/operator.ts";
import { SetpointError } from "../wire/errors.ts";
import { parseRunFlags, RUN_FLAGS } from "./run-flags/index.ts";
import type { Flag } from "./run-flags/table.ts";
import { serve } from "./serve.ts";
import { exitAfter, print, UsageError } from "./terminal.ts";

interface Module {
  readonly default?: unknown;
}

/** Takes the operator's module, or a function that makes the operator. */
export async function main(source: Module | (() => Promise<unknown>)): Promise<void> {
  await exitAfter(async () => {
    const loaded = typeof source === "function" ? { default: await source() } : source;
    // Compiled CommonJS puts its default one level down.
    const operator = [loaded.default, (loaded.default as Module | undefined)?.default].find(isOperator);
    if (!operator) throw new SetpointError("The image's code exports no operator: build it again.");
    const args = process.argv.slice(2);
    if (args.includes("--help") || args.includes("-h")) return help(operator.name);
    const settings = parseRunFlags(args);
    const [stray] = parseArgs({ args, options: RUN_FLAGS, allowPositionals: true }).positionals;
    if (stray !== undefined) throw new UsageError(`The image takes only flags, not "${stray}"; see --help.`);
    await serve(operator, settings);
  });
}

function help(name: string): void {
  const rows = Object.entries<Flag>(RUN_FLAGS).map(([flag, { short, value, help }]) => ({
    call: `${short ? `-${short}, ` : ""}--${flag}${value ? ` <${value}>` : ""}`,
    help,
  }));
  const width = Math.max(...rows.map(({ call }) => call.length));
  print(`Runs the operator ${name}. Its flags are those of "setpoint run":`);
  for (const { call, help } of rows) print(`  ${call.padEnd(width)}  ${help}`);
}
