import type { Command } from "commander";
import { BUILTIN, type CatalogFlags, withCatalogFlags, withInsecureRegistry } from "../catalog/flags.ts";
import type { ValidateFlags } from "../commands/catalog.ts";
import type { CatalogBuildFlags } from "../commands/catalog-build.ts";
import type { SearchFlags } from "../commands/search.ts";
import { RUN_FLAGS } from "../run-flags/index.ts";
import { withImageFlags } from "./build.ts";
import { declare, output } from "./declare.ts";

/** The commands that make catalogs, and look into them. */
export function declareCatalogs(root: Command): void {
  const catalog = declare(root, "catalog", "build, validate or push a catalog of operators");
  const build = declare(catalog, "build", "make a file-based catalog from bundles")
    .argument(
      "<bundles...>",
      `a bundle's folder, archive, URL or image, a folder of bundles, or "${BUILTIN}"`,
    )
    .option("--out <folder>", "where to write", "catalog")
    .option("--format <format>", "json or yaml", "json")
    .option("--repository <prefix>", "push bundles' images below this (default: embed their objects)");
  withImageFlags(build).action(async (sources: string[], flags: CatalogBuildFlags) =>
    (await import("../commands/catalog-build.ts")).buildCatalog(sources, flags),
  );
  withInsecureRegistry(declare(catalog, "validate", "check a catalog, and print its digest"))
    .argument("<catalog>", "a folder, file, URL or image")
    .option(...output())
    .action(async (source: string, flags: ValidateFlags) =>
      (await import("../commands/catalog.ts")).validateCatalog(source, flags),
    );
  withInsecureRegistry(declare(catalog, "push", "push a catalog, or one bundle, as an image"))
    .argument("<path>", "a catalog's folder or file, or a bundle's folder")
    .argument("<image>", "such as registry.example.com/team/catalog:latest")
    .action(async (path: string, image: string, flags: CatalogFlags) =>
      (await import("../commands/catalog.ts")).pushCatalog(path, image, flags),
    );

  withCatalogFlags(declare(root, "search", "find operators in catalogs"))
    .argument("[words...]", "looked for in names, descriptions, keywords and APIs")
    .option("--versions", "list each channel and version")
    .option("--kubeconfig <file>", RUN_FLAGS.kubeconfig.help)
    .option("--context <name>", RUN_FLAGS.context.help)
    .option(...output())
    .action(async (words: string[], flags: SearchFlags) =>
      (await import("../commands/search.ts")).search(words, flags),
    );
}
