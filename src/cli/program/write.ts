import type { Command } from "commander";
import type { DevFlags } from "../commands/dev.ts";
import type { ImportFlags } from "../commands/import.ts";
import type { InitFlags } from "../init/engines.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { declare, OPERATOR, repeated } from "./declare.ts";

/** The commands for writing an operator. `run` parses `args` itself, as an operator's image does. */
export function declareWriting(root: Command, args: readonly string[]): void {
  declare(root, "init", "start a project with an operator, a sample and a test")
    .argument("[folder]", "where to make it", ".")
    .option("--helm <chart>", "make an operator of this Helm chart, with no TypeScript")
    .option("--ansible", "make an operator of an Ansible role")
    .option("--kudo", "make an operator of KUDO plans")
    .option("--hook", "make an operator of a web hook, in any language")
    .option(
      "--kind <name>",
      "with those: the resource's kind (default: from the chart's or the folder's name)",
    )
    .option("--group <domain>", "with those: its group (default: example.com)")
    .option("--api-version <version>", "with those: its version (default: v1alpha1)")
    .action(async (folder: string, flags: InitFlags) =>
      (await import("../commands/init.ts")).init(folder, flags),
    );

  declare(root, "dev", "run an operator on a local control plane, and reload it on save")
    .argument("[operator]", OPERATOR, ".")
    .option("--kubeconfig <file>", "use this cluster instead of a local control plane")
    .option("--context <name>", "use this context's cluster instead of a local control plane")
    .option("-n, --namespace <name>", "watch only this namespace, and put the samples there")
    .option("--stand-in", "mark Pods ready and bind claims, as the nodes that it lacks would")
    .option("--webhook-url <url>", RUN_FLAGS["webhook-url"].help)
    .option("--webhook-address <host:port>", RUN_FLAGS["webhook-address"].help)
    .option("--skip-webhooks", RUN_FLAGS["skip-webhooks"].help)
    .option("--log-level <level>", RUN_FLAGS["log-level"].help)
    .action(async (path: string, flags: DevFlags) => (await import("../commands/dev.ts")).dev(path, flags));

  const run = declare(root, "run", "run an operator against your cluster")
    .argument("<operator>", OPERATOR)
    .action(async (path: string) => (await import("../commands/run.ts")).run(path, args));
  for (const [name, flag] of Object.entries(RUN_FLAGS)) {
    const short = "short" in flag ? `-${flag.short}, ` : "";
    run.option(`${short}--${name}${"value" in flag ? ` <${flag.value}>` : ""}`, flag.help);
  }

  declare(root, "import", "write typed kinds from other people's CRDs")
    .argument("[crd...]", 'files, folders or "-"; with --from-cluster, the names or groups of CRDs')
    .option("-f, --filename <path>", "the same, as for kubectl; may be repeated", repeated)
    .requiredOption("--out <folder>", "where to write the kinds")
    .option("--from-cluster", "read the CRDs from your cluster")
    .option("--all", "with --from-cluster: every CRD")
    .option("--kubeconfig <file>", "with --from-cluster: the kubeconfig to use")
    .option("--context <name>", "with --from-cluster: the context to use")
    .action(async (sources: string[], flags: ImportFlags) =>
      (await import("../commands/import.ts")).importKinds(sources, flags),
    );
}
