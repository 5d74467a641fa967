import type { Command } from "commander";
import type { ManifestsFlags } from "../commands/manifests.ts";
import { withInstallFlags } from "../install-flags.ts";
import { declare, OPERATOR, repeated } from "./declare.ts";

/** The commands for shipping an operator. */
export function declareShipping(root: Command): void {
  withInstallFlags(declare(root, "manifests", "print the CRDs, RBAC and Deployment that install an operator"))
    .argument("<operator>", OPERATOR)
    .option(
      "--only <parts>",
      "print only crds, namespace, rbac, deployment, webhooks or network; use commas",
      repeated,
    )
    .option("--check-against <old>", "list what would break since these manifests or this operator")
    .option("--skip-rule-check", "leave the checking of CEL rules to the API server")
    .option("-o, --output <format>", "yaml or json (default: yaml, or text for --check-against)")
    .action(async (path: string, flags: ManifestsFlags) =>
      (await import("../commands/manifests.ts")).manifests(path, flags),
    );
}
