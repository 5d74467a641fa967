import type { Command } from "commander";
import type { BuildFlags } from "../commands/build.ts";
import { declare, OPERATOR, repeated } from "./declare.ts";

/** The command that makes an operator's image. */
export function declareBuilding(root: Command): void {
  const build = declare(root, "build", "make an operator's container image, with no Docker")
    .argument("<operator>", OPERATOR)
    .option("-t, --tag <image>", "the image's name (default: <name>:latest)")
    .option("--out <file>", "write an OCI archive here (default: <name>.tar, unless pushing)")
    .option("--push", "push the image to the registry in its name");
  withImageFlags(build).action(async (path: string, flags: BuildFlags) =>
    (await import("../commands/build.ts")).build(path, flags),
  );
}

export function withImageFlags(command: Command): Command {
  return command
    .option(
      "--base <base>",
      'an image, an archive, or "local" for this machine\'s Node (default: a distroless Node)',
    )
    .option(
      "--platform <platforms>",
      "linux/amd64, linux/arm64 or both (default: those that the base has)",
      repeated,
    )
    .option("--insecure-registry <host>", "allow plain HTTP to this registry", repeated);
}
