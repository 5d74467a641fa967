import type { Command } from "commander";
import type { ClusterFlags, UpFlags } from "../commands/cluster.ts";
import type { VerifyFlags } from "../commands/verify.ts";
import { declare, OPERATOR, output, repeated } from "./declare.ts";

const NAME = ["--name <name>", "which local cluster", "default"] as const;

/** The commands for proving an operator. */
export function declareProving(root: Command): void {
  declare(root, "verify", "find an operator's bugs, by replaying a scenario under faults")
    .argument("[operator]", `${OPERATOR} (default: ".")`)
    .option("--command <command>", "test any program instead; it is handed a KUBECONFIG")
    .option("--manifests <file>", "with --command: its CRDs and, optionally, its RBAC")
    .option("--scenario <folder>", "files to apply in name order, in place of the samples")
    .option("--config <file>", "invariants and waivers (default: verify.config.ts beside the operator)")
    .option("--waive <name=reason>", "leave out a check or a family of faults; may be repeated", repeated)
    .option("--seed <number>", "picks the generated specs and the order of trials (default: 1)")
    .option("--only <trial>", "run one trial, or one family of them; may be repeated", repeated)
    .option("--budget <duration>", "start no trial after this long (default: 5m)")
    .option("--patience <duration>", "how long a wrong state may last in silence (default: 10s)")
    .option("--parallel <count>", "how many trials run side by side (default: 4)")
    .option("--nodes [count]", "run Pods on real nodes; these need Linux and root")
    .option("--image <image>", "with --nodes: an archive or image to put on them; may be repeated", repeated)
    .option("--kubeconfig <file>", "use this cluster instead of a local control plane")
    .option(...output("junit"))
    .option("--junit <file>", "also write a JUnit report")
    .action(async (path: string | undefined, flags: VerifyFlags) =>
      (await import("../commands/verify.ts")).verify(path, flags),
    );

  const cluster = declare(root, "cluster", "run a local Kubernetes cluster, with no Docker");
  const commands = (): Promise<typeof import("../commands/cluster.ts")> => import("../commands/cluster.ts");

  declare(cluster, "up", "start a cluster, and print the path of its kubeconfig")
    .option("--nodes <count>", "how many nodes run Pods; these need Linux and root", "0")
    .option(...NAME)
    .action(async (flags: UpFlags) => (await commands()).up(flags));

  declare(cluster, "down", "stop a cluster, and remove all that it holds")
    .option(...NAME)
    .action(async (flags: ClusterFlags) => (await commands()).down(flags));

  declare(cluster, "load", "put images on every node")
    .argument("<image...>", "an OCI or Docker archive, or an image in a registry")
    .option(...NAME)
    .action(async (images: string[], flags: ClusterFlags) => (await commands()).load(images, flags));
}
