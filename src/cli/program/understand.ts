import type { Command } from "commander";
import { withCatalogFlags } from "../catalog/flags.ts";
import type { ConsoleFlags } from "../commands/console.ts";
import type { PlanFlags } from "../commands/plan.ts";
import type { ReportFlags } from "../commands/report.ts";
import type { WhyFlags } from "../commands/why.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { declare, OPERATOR, output, repeated } from "./declare.ts";

/** The commands for understanding an operator. */
export function declareUnderstanding(root: Command): void {
  const onCluster = (name: string, description: string): Command =>
    declare(root, name, description)
      .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
      .option("--context <name>", RUN_FLAGS.context.help)
      .option(...output());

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

  withCatalogFlags(
    declare(root, "console", "serve a web page of the cluster's operators, resources, catalog and costs"),
  )
    .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
    .option("--context <name>", RUN_FLAGS.context.help)
    .option(
      "-n, --namespace <name>",
      "where to look for what you may not list everywhere (default: the context's)",
    )
    .option("--port <number>", "on 127.0.0.1 (default: a free one)")
    .option("--open", "open it in a browser")
    .action(async (flags: ConsoleFlags) => (await import("../commands/console.ts")).serveConsole(flags));

  declare(root, "report", "show what operators and their resources have used and cost")
    .argument("[report]", "a Report, to show one of its closed periods")
    .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
    .option("--context <name>", RUN_FLAGS.context.help)
    .option(
      "--by <groupings>",
      "operator, kind, resource, namespace or label:<key>; repeat it or use commas (default: resource)",
      repeated,
    )
    .option("--since <duration>", "such as 1h or 30d (default: 24h)")
    .option("--from <time>", "a day in UTC, such as 2026-03-01, or a time with its zone")
    .option("--to <time>", "the same, for the end (default: now)")
    .option("--at <time>", "the Report's period that holds this time (default: the last)")
    .option("--rate-card <name>", 'the prices (default: the RateCard "default", if there is one)')
    .option("-n, --namespace <name>", "only this namespace, or the Report's (default: all that you may see)")
    .option(...output("csv"))
    .action(async (name: string | undefined, flags: ReportFlags) =>
      (await import("../commands/report.ts")).report(name, flags),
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
