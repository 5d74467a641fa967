import type { Command } from "commander";
import type { PlanFlags } from "../commands/plan.ts";
import type { WhyFlags } from "../commands/why.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { declare, OPERATOR, repeated } from "./declare.ts";

/** The commands for understanding an operator. */
export function declareUnderstanding(root: Command): void {
  const onCluster = (name: string, description: string): Command =>
    declare(root, name, description)
      .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
      .option("--context <name>", RUN_FLAGS.context.help)
      .option("-o, --output <format>", "text, json or yaml", "text");

  onCluster("why", "show an object's last reconciles: their causes, reads, writes and results")
    .argument("<object>", "kind/name, such as website/shop")
    .argument("[name]", "the name, if it is given apart from the kind")
    .option("-n, --namespace <name>", "the object's namespace (default: the context's)")
    .option("--home-namespace <name>", "look for the operator's Pods only here (default: everywhere)")
    .option("--last <count>", "show only this many reconciles")
    .option(
      "--address <host:port>",
      "ask the operator at this address, such as a forwarded port; repeat it for each replica",
      repeated,
    )
    .action(async (object: string, name: string | undefined, flags: WhyFlags) =>
      (await import("../commands/why.ts")).why(name === undefined ? object : `${object}/${name}`, flags),
    );

  onCluster("plan", "show what an operator would change in the cluster, and change nothing")
    .argument("<operator>", OPERATOR)
    .option(
      "-n, --namespace <names>",
      "plan only these namespaces; repeat it or use commas (default: all)",
      repeated,
    )
    .option("--exit-code", "exit with 1 if anything would change")
    .option("--log-level <level>", "debug, info, warn or error", "warn")
    .action(async (path: string, flags: PlanFlags) =>
      (await import("../commands/plan.ts")).plan(path, flags),
    );
}
