import { parseReference } from "../../packaging/oci/reference.ts";
import { messageOf } from "../../wire/errors.ts";
import { Rules } from "../resolve/cel.ts";
import { bundlesOf, type CatalogEntry, type CatalogIndex, type Problem } from "./model.ts";

/** Faults that leave a package in the catalog, and would show only when someone installs the bundle. */
export function lintCatalog(catalog: Pick<CatalogIndex, "packages">): {
  problems: Problem[];
  warnings: Problem[];
} {
  const bundles = bundlesOf(catalog);
  const rules = new Rules();
  const unpinned = new Set(
    bundles.filter(({ image }) => image && !image.includes("@")).map((each) => each.package),
  );
  return {
    problems: bundles.flatMap((bundle) =>
      faultsOf(bundle, rules).map((message) => ({ package: bundle.package, message })),
    ),
    warnings: [...unpinned].map((name) => ({
      package: name,
      message:
        "A bundle's image is named by a tag, so the catalog's digest does not pin it: name it by its digest.",
    })),
  };
}

function faultsOf({ name, image, requires }: CatalogEntry, rules: Rules): string[] {
  const faults = requires
    .flatMap((requirement) => rules.flawIn(requirement) ?? [])
    .map((flaw) => `${name} has a CEL rule that ${flaw}: correct it.`);
  try {
    if (image) parseReference(image);
  } catch (error) {
    faults.push(`${name}: ${messageOf(error)}`);
  }
  return faults;
}
