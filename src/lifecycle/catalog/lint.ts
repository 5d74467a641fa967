import { messageOf } from "../../wire/errors.ts";
import { parseReference } from "../../packaging/oci/reference.ts";
import { flawOf } from "../resolve/cel.ts";
import type { CatalogEntry, CatalogIndex, Problem, Requirement } from "./model.ts";
import { partsOf } from "./properties.ts";

/** Faults that leave a package in the catalog, and would show only when someone installs the bundle. */
export function lintCatalog({ packages }: Pick<CatalogIndex, "packages">): { problems: Problem[]; warnings: Problem[] } {
  const entries = [...packages.values()].flatMap(({ channels }) => channels.flatMap((each) => each.entries));
  const bundles = [...new Set(entries.map(({ bundle }) => bundle))];
  const unpinned = new Set(bundles.filter(({ image }) => image && !image.includes("@")).map((each) => each.package));
  return {
    problems: bundles.flatMap((bundle) => faultsOf(bundle).map((message) => ({ package: bundle.package, message }))),
    warnings: [...unpinned].map((name) => ({
      package: name,
      message: "A bundle's image is named by a tag, so the catalog's digest does not pin it: name it by its digest.",
    })),
  };
}

function faultsOf({ name, image, requires }: CatalogEntry): string[] {
  const faults = requires
    .flatMap(rulesIn)
    .flatMap((rule) => flawOf(rule) ?? [])
    .map((flaw) => `${name} has a CEL rule that ${flaw}: correct it.`);
  try {
    if (image) parseReference(image);
  } catch (error) {
    faults.push(`${name}: ${messageOf(error)}`);
  }
  return faults;
}

function rulesIn(requirement: Requirement): string[] {
  if ("api" in requirement || "package" in requirement) return [];
  return "cel" in requirement ? [requirement.cel] : partsOf(requirement)[1].flatMap(rulesIn);
}
