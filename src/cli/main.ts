#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { ownPackage } from "./package.ts";
import { declareAuditing } from "./program/audit.ts";
import { declareBuilding } from "./program/build.ts";
import { declareCatalogs } from "./program/catalog.ts";
import { withUsageErrors } from "./program/declare.ts";
import { declareDeploying } from "./program/deploy.ts";
import { declareManaging } from "./program/manage.ts";
import { declareProving } from "./program/prove.ts";
import { declareShipping } from "./program/ship.ts";
import { declareUnderstanding } from "./program/understand.ts";
import { declareWriting } from "./program/write.ts";
import { exitAfter } from "./terminal.ts";

function program(args: readonly string[]): Command {
  const root = new Command("setpoint")
    .description("Write a Kubernetes operator in one TypeScript file.")
    .version(ownPackage().version)
    // So that a command can have a --version of its own.
    .enablePositionalOptions()
    .exitOverride();
  withUsageErrors(root, "setpoint");
  declareWriting(root, args);
  declareUnderstanding(root);
  declareProving(root);
  declareAuditing(root);
  declareShipping(root);
  declareBuilding(root);
  declareDeploying(root);
  declareCatalogs(root);
  declareManaging(root);
  return root;
}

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
