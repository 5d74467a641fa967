import type { Command } from "commander";
import type { ManifestsFlags } from "../commands/manifests.ts";
import { withInstallFlags } from "../install-flags.ts";
import { declare, OPERATOR, output, repeated } from "./declare.ts";

/** The commands for shipping an operator. */
export function declareShipping(root: Command): void {
  // Otherwise the root would take the --version of "manifests" for its own.
  root.enablePositionalOptions();
  withInstallFlags(
    declare(root, "manifests", "print what installs an operator, or write it as a chart or a bundle"),
  )
    .argument("<operator>", OPERATOR)
    .option(
      "--only <parts>",
      "give only crds, namespace, rbac, deployment, webhooks or network; use commas",
      repeated,
    )
    .option("--format <format>", "yaml (default), kustomize, helm or bundle")
    .option("--out <folder>", "where to write (default: kustomize, charts/<name> or bundle)")
    .option("--version <version>", "of the chart or bundle (default: the image's tag, or package.json's)")
    .option("--replaces <version>", "the release that the bundle upgrades")
    .option("--skip-range <range>", "other versions that may upgrade straight to the bundle")
    .option("--channels <names>", "the bundle's channels, the default first (default: stable)", repeated)
    .option("--check-against <old>", "list what would break since these manifests or this operator")
    .option("--skip-rule-check", "leave the checking of CEL rules to the API server")
    .option(...output())
    .action(async (path: string, flags: ManifestsFlags) =>
      (await import("../commands/manifests.ts")).manifests(path, flags),
    );
}
