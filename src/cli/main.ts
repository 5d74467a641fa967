#!/usr/bin/env node
import { CommanderError } from "commander";
import { program } from "./program/root.ts";
import { exitAfter } from "./terminal.ts";

await exitAfter(async () => {
  const args = process.argv.slice(2);
  try {
    await program(args).parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    // Commander has already printed the help, the version or the mistake.
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  }
});
