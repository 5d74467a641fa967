#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import type { DevFlags } from "./commands/dev.ts";
import type { ManifestsFlags } from "./commands/manifests.ts";
import { ownPackage } from "./package.ts";
import { RUN_FLAGS } from "./run-flags.ts";
import { exitAfter, sayError } from "./terminal.ts";

const OPERATOR = "a TypeScript or JavaScript file, or a folder that holds operator.ts";

function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function program(args: readonly string[]): Command {
  const root = new Command("setpoint")
    .description("Write a Kubernetes operator in one TypeScript file.")
    .version(ownPackage().version)
    .exitOverride();
  const command = (name: string, description: string): Command =>
    root
      .command(name)
      .description(description)
      .configureOutput({ outputError: (text) => sayUsage(text, `setpoint ${name}`) });
  root.configureOutput({ outputError: (text) => sayUsage(text, "setpoint") });

  command("init", "start a project with an operator, a sample and a test")
    .argument("[folder]", "where to make it", ".")
    .action(async (folder: string) => (await import("./commands/init.ts")).init(folder));

  command("dev", "run an operator on a local control plane, and reload it on save")
    .argument("[operator]", OPERATOR, ".")
    .option("--kubeconfig <file>", "use this cluster instead of a local control plane")
    .option("--context <name>", "use this context's cluster instead of a local control plane")
    .option("-n, --namespace <name>", "watch only this namespace, and put the samples there")
    .option("--log-level <level>", RUN_FLAGS["log-level"].help)
    .action(async (path: string, flags: DevFlags) => (await import("./commands/dev.ts")).dev(path, flags));

  const run = command("run", "run an operator against your cluster")
    .argument("<operator>", OPERATOR)
    .action(async (path: string) => (await import("./commands/run.ts")).run(path, args));
  for (const [name, flag] of Object.entries(RUN_FLAGS)) {
    const short = "short" in flag ? `-${flag.short}, ` : "";
    run.option(`${short}--${name}${"value" in flag ? ` <${flag.value}>` : ""}`, flag.help);
  }

  command("manifests", "print the CRDs, RBAC and Deployment that install an operator")
    .argument("<operator>", OPERATOR)
    .option("--only <parts>", "print only crds, namespace, rbac or deployment; use commas", repeated)
    .option("--image <image>", "the operator's image (default: <name>:latest)")
    .option("-n, --namespace <name>", "where the operator runs (default: its name)")
    .option("--watch-namespace <names>", RUN_FLAGS.namespace.help, repeated)
    .option("-o, --output <format>", "yaml or json", "yaml")
    .action(async (path: string, flags: ManifestsFlags) =>
      (await import("./commands/manifests.ts")).manifests(path, flags),
    );
  return root;
}

function sayUsage(text: string, command: string): void {
  sayError(`${text.replace(/^error: /, "").replace(/\.?\s*$/, "")}; see "${command} --help".`);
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
