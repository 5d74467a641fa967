import { lintCatalog } from "../../lifecycle/catalog/lint.ts";
import { CATALOG } from "../../lifecycle/catalog/load.ts";
import { bundleCount, type CatalogIndex, type Problem, problemText } from "../../lifecycle/catalog/model.ts";
import { releaseOf } from "../../lifecycle/catalog/render.ts";
import { bundleImage, catalogImage } from "../../lifecycle/sources/images.ts";
import { withSource } from "../../lifecycle/sources/open.ts";
import type { Content } from "../../packaging/oci/content.ts";
import { formatReference, parseReference, type Reference } from "../../packaging/oci/reference.ts";
import { pushImage } from "../../packaging/oci/registry.ts";
import { isBundleFolder } from "../../packaging/olm/folder.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { CatalogFlags } from "../catalog/flags.ts";
import { loadGiven } from "../catalog/gather.ts";
import { unpublished } from "../catalog/inputs.ts";
import { statOf } from "../load/locate.ts";
import { outputOf, printData } from "../output.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface ValidateFlags extends CatalogFlags {
  readonly output?: string;
}

export async function validateCatalog(source: string, flags: ValidateFlags): Promise<void> {
  const output = outputOf(flags);
  const catalog = await loadGiven(source, flags);
  const { warnings, ...lint } = lintCatalog(catalog);
  const problems = [...catalog.problems, ...lint.problems];
  const { digest, packages } = catalog;
  if (problems.length > 0) process.exitCode = 1;
  if (output !== "text") {
    const report = { digest, packages: packages.size, bundles: bundleCount(catalog), problems, warnings };
    return printData(output, report);
  }
  say(...warnings.map((warning) => `warning: ${problemText(warning)}`));
  problems.map(problemText).forEach(print);
  const verdict = problems.length > 0 ? `${count(problems.length, "problem")}; what loads is` : "Valid:";
  print(`${verdict} ${summaryOf(catalog)}, ${digest}`);
}

/** Pushes a catalog, or a bundle's folder, as an image. */
export async function pushCatalog(path: string, image: string, flags: CatalogFlags): Promise<void> {
  let name: Reference;
  try {
    name = parseReference(image);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
  if (!statOf(path))
    throw new SetpointError(`${path} does not exist: give a catalog's folder or file, or a bundle's folder.`);
  const content = isBundleFolder(path) ? await imageOfBundle(path) : await imageOfCatalog(path);
  print(formatReference({ ...name, digest: await push(content, name, flags) }));
}

async function imageOfBundle(path: string): Promise<Content> {
  const { bundle, files } = await unpublished({ path }, {});
  // It throws for dependencies that no catalog could list.
  releaseOf(bundle);
  return bundleImage(bundle, files);
}

async function imageOfCatalog(path: string): Promise<Content> {
  const catalog = await loadGiven(path, {});
  requireValid([...catalog.problems, ...lintCatalog(catalog).problems], "Nothing was pushed");
  return withSource(catalog.source, CATALOG, {}, async ({ unpack }) => catalogImage(await unpack(), path));
}

/** Gives the digest. */
export async function push(content: Content, name: Reference, flags: CatalogFlags): Promise<string> {
  say(`Pushing ${formatReference(name)}`);
  await pushImage(content, name, { insecure: flags.insecureRegistry });
  return content.descriptor.digest;
}

export function requireValid(problems: readonly Problem[], outcome: string): void {
  if (problems.length === 0) return;
  say(...problems.map(problemText));
  throw new SetpointError(
    `${outcome}, since the catalog has ${count(problems.length, "problem")}: mend the above.`,
  );
}

export function summaryOf(catalog: Pick<CatalogIndex, "packages">): string {
  return `${count(catalog.packages.size, "package")} with ${count(bundleCount(catalog), "bundle")}`;
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
