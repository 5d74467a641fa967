import type { Command } from "commander";
import { withCatalogFlags } from "../catalog/flags.ts";
import type { ListFlags } from "../commands/list.ts";
import type { UninstallFlags } from "../commands/uninstall.ts";
import type { ChangeFlags } from "../install/flags.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { withImageFlags } from "./build.ts";
import { declare, output, repeated } from "./declare.ts";

const BUNDLE = "a package's name, or a bundle's folder, archive, URL or image";

function inCluster(command: Command): Command {
  return command
    .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
    .option("--context <name>", RUN_FLAGS.context.help)
    .option("-n, --namespace <name>", "where the operator runs (default: the context's)");
}

function changing(command: Command, dryRun: string): Command {
  return inCluster(command)
    .option("--dry-run", dryRun)
    .option(...output())
    .option("--timeout <duration>", "how long it has to become healthy (default: 5m)")
    .option("--settle <duration>", "how long a new version must then stay healthy (default: 10s)")
    .option("--no-wait", "return once the change has begun")
    .option("--accept-crd-change <id>", "accept this breaking change to a CRD", repeated)
    .option("--approve <plan>", "go ahead, if the plan still has this id")
    .option("-y, --yes", "go ahead with whatever plan needs approval");
}

function choosing(command: Command): Command {
  return withCatalogFlags(withImageFlags(command))
    .option("--channel <name>", "the channel to follow")
    .option("--version <range>", "a version, or a range such as ^1.2")
    .option("--watch-namespace <names>", "the namespaces that the operator watches", repeated)
    .option("--watch-all", "have it watch all namespaces")
    .option("--env <NAME=value>", "a variable for the operator's containers", repeated)
    .option("--adopt", "take over objects that exist and are no installation's")
    .option("--audit <severity>", "refuse a bundle with an audit finding of this severity or worse")
    .option("--audit-waivers <file>", "findings to accept")
    .option("--skip-dependencies", "neither check nor install what the bundle requires")
    .option("--approval <policy>", "under the manager: NewPermissions, Manual or Automatic")
    .option("--image <image>", "for a built-in operator: its image, if it is already built")
    .option("-t, --tag <image>", "for a built-in operator: push its image under this name");
}

/** The commands that install, upgrade and remove bundles. */
export function declareManaging(root: Command): void {
  const install = declare(root, "install", "install an operator from a bundle or a catalog").argument(
    "<package>",
    BUNDLE,
  );
  choosing(changing(install, "print the objects, with no cluster"))
    .option(
      "--managed",
      "hand it to the lifecycle manager (default: if it comes from the manager's Catalogs)",
    )
    .option("--unmanaged", "install it without the lifecycle manager")
    .action(async (what: string, flags: ChangeFlags) =>
      (await import("../commands/install.ts")).install(what, flags),
    );

  const upgrade = declare(root, "upgrade", "upgrade an installed operator, or change its settings").argument(
    "<package>",
    BUNDLE,
  );
  choosing(changing(upgrade, "print the plan"))
    .option("--ignore-edges", "allow any version, whatever may follow the installed one")
    .option("--retry", "have the manager try again what it rolled back")
    .action(async (what: string, flags: ChangeFlags) =>
      (await import("../commands/upgrade.ts")).upgrade(what, flags),
    );

  const rollback = declare(root, "rollback", "take an installed operator back to its previous version");
  changing(rollback.argument("<package>", "its package"), "print the plan").action(
    async (name: string, flags: ChangeFlags) =>
      (await import("../commands/upgrade.ts")).rollback(name, flags),
  );

  inCluster(declare(root, "uninstall", "remove an installed operator, and keep its CRDs and their objects"))
    .argument("<package>", "its package")
    .option("--delete-data", "first delete its objects and let it finalize them, then delete its CRDs")
    .option("--orphan", "only end the manager's care, and leave it running")
    .option("--force", "remove an unmanaged operator even if others need it")
    .option("--timeout <duration>", "how long finalizers may take (default: 5m)")
    .action(async (name: string, flags: UninstallFlags) =>
      (await import("../commands/uninstall.ts")).uninstall(name, flags),
    );

  inCluster(declare(root, "list", "show the installed operators"))
    .option("-A, --all-namespaces", "in every namespace")
    .option(...output())
    .action(async (flags: ListFlags) => (await import("../commands/list.ts")).list(flags));
}
