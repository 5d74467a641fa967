import { Command } from "commander";
import { ownPackage } from "../package.ts";
import { declareAuditing } from "./audit.ts";
import { declareBuilding } from "./build.ts";
import { declareCatalogs } from "./catalog.ts";
import { withUsageErrors } from "./declare.ts";
import { declareDeploying } from "./deploy.ts";
import { declareManaging } from "./manage.ts";
import { declareProving } from "./prove.ts";
import { declareShipping } from "./ship.ts";
import { declareUnderstanding } from "./understand.ts";
import { declareWriting } from "./write.ts";

export function program(args: readonly string[]): Command {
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
