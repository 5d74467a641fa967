import type { Command } from "commander";
import type { AuditFlags } from "../commands/audit.ts";
import { declare, output, repeated } from "./declare.ts";

/** The command for vetting anyone's operator. */
export function declareAuditing(root: Command): void {
  declare(root, "audit", "find the risks in what an operator installs, or in a cluster")
    .argument("[target]", 'a bundle, manifests (a file, a folder or "-"), a Helm chart or an operator')
    .option("-f, --filename <path>", "the same, as for kubectl")
    .option("--type <type>", "bundle, chart, manifests or operator (default: what the target looks like)")
    .option("--cluster", "audit what is installed in the current cluster")
    .option("--kubeconfig <file>", "audit the cluster of this kubeconfig")
    .option("--context <name>", "audit the cluster of this context")
    .option("-n, --namespace <name>", "where it would be installed; of a cluster, the one namespace to audit")
    .option("--watch-namespace <names>", "what a bundle or an operator would watch (default: all)", repeated)
    .option("--image <image>", "an operator's image")
    .option("--insecure-registry <host>", "allow plain HTTP to this registry", repeated)
    .option("--values <file>", "a chart's values; may be repeated", repeated)
    .option("--set <key=value>", "one of a chart's values; may be repeated", repeated)
    .option("--check-against <target>", "also report the permissions gained since this other version")
    .option("--waive <rule=reason>", "accept a rule's findings; may be repeated", repeated)
    .option("--waivers <file>", "a file of waivers (default: audit-waivers.yaml beside an operator)")
    .option("--fail-on <severity>", "exit with 1 from low, medium, high (default) or critical up, or never")
    .option(
      "--server-log <file>",
      "print the smallest RBAC that serves this API server log; may be repeated",
      repeated,
    )
    .option(
      "--user <name>",
      "with --server-log: whose requests, as namespace/account or a user's name",
      repeated,
    )
    .option("--resource-names", "with --server-log: allow only the very objects in the log")
    .option(...output("sarif"))
    .action(async (target: string | undefined, flags: AuditFlags) =>
      (await import("../commands/audit.ts")).audit(target, flags),
    );
}
