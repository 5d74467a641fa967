import type { Command } from "commander";
import type { ClusterFlags, UpFlags } from "../commands/cluster.ts";
import { declare } from "./declare.ts";

const NAME = ["--name <name>", "which local cluster", "default"] as const;

/** The commands for proving an operator. */
export function declareProving(root: Command): void {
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
