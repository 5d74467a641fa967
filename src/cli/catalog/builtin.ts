import { composeCatalog } from "../../lifecycle/catalog/compose.ts";
import type { CatalogIndex, Problem } from "../../lifecycle/catalog/model.ts";
import { bundleOf } from "../../packaging/formats/bundle/bundle.ts";
import type { Files } from "../../packaging/formats/files.ts";
import { type Bundle, readBundle } from "../../packaging/olm/bundle.ts";
import type { Operator } from "../../runtime/operator.ts";
import { messageOf } from "../../wire/errors.ts";
import { packageFacts, showcaseOf } from "../commands/manifests-project.ts";
import { loadOperator } from "../load/load.ts";
import { shippedOperators } from "../load/shipped.ts";
import { ownPackage } from "../package.ts";
import { BUILTIN } from "./flags.ts";

/** An operator in source form, from which an image and a bundle can be made. */
export interface Shipped {
  /** Its file. */
  readonly entry: string;
  readonly operator: Operator;
}

/** Setpoint's own operators. No image of them is published, so each is built when it is wanted. */
export interface BuiltinCatalog extends CatalogIndex {
  /** By the name of the package. */
  readonly shipped: ReadonlyMap<string, Shipped>;
}

export async function builtinCatalog(
  files: Iterable<string> = shippedOperators().values(),
): Promise<BuiltinCatalog> {
  const shipped = new Map<string, Shipped>();
  const bundles: Bundle[] = [];
  const problems: Problem[] = [];
  // In turn, since each load ends by stopping the compiler.
  for (const entry of files) {
    try {
      const operator = await loadOperator(entry);
      bundles.push(shippedBundle({ entry, operator }, `${operator.name}:unbuilt`).bundle);
      shipped.set(operator.name, { entry, operator });
    } catch (error) {
      problems.push({ message: messageOf(error) });
    }
  }
  const composed = composeCatalog(bundles.map((bundle) => ({ bundle, image: "unbuilt" })));
  return {
    name: BUILTIN,
    priority: Number.MIN_SAFE_INTEGER,
    packages: composed.packages,
    problems: [...problems, ...composed.problems],
    shipped,
  };
}

/** The bundle that runs a shipped operator from this image. Any earlier version may upgrade to it. */
export function shippedBundle({ entry, operator }: Shipped, image: string): { bundle: Bundle; files: Files } {
  const facts = packageFacts(entry);
  const version = facts.version ?? ownPackage().version;
  const release = {
    ...facts,
    ...showcaseOf(entry),
    version,
    channels: ["stable"],
    skipRange: `<${version}`,
  };
  const { "bundle.Dockerfile": _, ...files } = bundleOf(operator, { image }, release);
  return { bundle: readBundle(files, `${operator.name} of the catalog ${BUILTIN}`), files };
}
