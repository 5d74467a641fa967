import type { Command } from "commander";
import type { DeployFlags } from "../commands/deploy.ts";
import { withInstallFlags } from "../install-flags.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { withImageFlags } from "./build.ts";
import { declare, OPERATOR } from "./declare.ts";

/** The command that puts an operator in a cluster, and takes it out. */
export function declareDeploying(root: Command): void {
  const deploy = declare(root, "deploy", "build an operator, install or upgrade it, and wait until it runs")
    .argument("<operator>", OPERATOR)
    .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
    .option("--context <name>", RUN_FLAGS.context.help)
    .option("-t, --tag <image>", "push the image under this name (default: load it into a local cluster)");
  withInstallFlags(withImageFlags(deploy))
    .option("--timeout <duration>", "how long each wait may take", "5m")
    .option("--force", "upgrade even if the new CRDs would break stored objects or clients")
    .option("--skip-rule-check", "leave it to the API server to judge the CEL rules")
    .option("--remove", "uninstall it, and keep its CRDs, their objects and what it made")
    .option("--delete-data", "with --remove: delete its objects, let it finalize them, then delete its CRDs")
    .action(async (path: string, flags: DeployFlags) =>
      (await import("../commands/deploy.ts")).deploy(path, flags),
    );
}
