import { type Composed, composeCatalog, type Listing } from "../../lifecycle/catalog/compose.ts";
import { lintCatalog } from "../../lifecycle/catalog/lint.ts";
import { bundleImage } from "../../lifecycle/sources/images.ts";
import { writeFolder } from "../../packaging/formats/folder.ts";
import { formatReference, parseReference } from "../../packaging/oci/reference.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { builtinCatalog, shippedBundle } from "../catalog/builtin.ts";
import { BUILTIN } from "../catalog/flags.ts";
import { type Input, inputsFrom } from "../catalog/inputs.ts";
import { oneOf } from "../flags.ts";
import { ownPackage } from "../package.ts";
import { print, say, UsageError } from "../terminal.ts";
import { type BuildFlags, buildImage } from "./build.ts";
import { push, requireValid, summaryOf } from "./catalog.ts";

export interface CatalogBuildFlags extends Pick<BuildFlags, "base" | "platform" | "insecureRegistry"> {
  readonly out: string;
  readonly format: string;
  readonly repository?: string;
}

export async function buildCatalog(sources: readonly string[], flags: CatalogBuildFlags): Promise<void> {
  const format = oneOf("--format", flags.format, ["json", "yaml"]);
  const repository = repositoryOf(flags);
  if (!flags.out) throw new UsageError("--out must name a folder.");
  if (!sources.includes(BUILTIN) && (flags.base ?? flags.platform))
    throw new UsageError(`--base and --platform are for the images of "${BUILTIN}": leave them out.`);
  const inputs: Input[] = [];
  for (const text of sources.filter((each) => each !== BUILTIN))
    inputs.push(...(await inputsFrom(text, { insecure: flags.insecureRegistry })));
  // Before anything is pushed.
  checked(composeCatalog(inputs));
  if (sources.includes(BUILTIN)) inputs.push(...(await shippedInputs(repository, flags)));

  const listings: Listing[] = [];
  for (const input of inputs) {
    if (!repository || "image" in input) listings.push(input);
    else listings.push({ bundle: input.bundle, image: await publish(input, repository, flags) });
  }
  const catalog = checked(composeCatalog(listings));
  const files = [...catalog.documents].map(([name, documents]): [string, string] => [
    `${name.replaceAll("+", "_")}/catalog.${format}`,
    format === "yaml"
      ? writeYaml(documents)
      : documents.map((each) => `${stringifyJson(each, 2)}\n`).join(""),
  ]);
  // opm would read our list of files as a part of the catalog.
  writeFolder(flags.out, { ".indexignore": ".*\n", ...Object.fromEntries(files) }, "setpoint catalog build");
  say(
    ...inputs.flatMap(({ bundle }) =>
      bundle.warnings.map((warning) => `warning: ${bundle.source}: ${warning}`),
    ),
  );
  say(...catalog.notes.map((note) => `warning: ${note}`), `Wrote ${summaryOf(catalog)}.`);
  print(flags.out);
}

function checked(catalog: Composed): Composed {
  requireValid([...catalog.problems, ...lintCatalog(catalog).problems], "Nothing was written");
  return catalog;
}

function repositoryOf({ repository }: CatalogBuildFlags): string | undefined {
  const prefix = repository?.replace(/\/+$/, "");
  try {
    if (prefix !== undefined) parseReference(`${prefix}/name`);
    return prefix;
  } catch (error) {
    throw new UsageError(
      `--repository needs a registry and a path, such as quay.io/team. ${messageOf(error)}`,
    );
  }
}

async function publish(
  { bundle, files }: Extract<Input, { files: unknown }>,
  repository: string,
  flags: CatalogBuildFlags,
): Promise<string> {
  const name = parseReference(
    `${repository}/${bundle.package}-bundle:v${bundle.version.replaceAll("+", "_")}`,
  );
  const digest = await push(await bundleImage(bundle, files), name, flags);
  return formatReference({ ...name, tag: undefined, digest });
}

async function shippedInputs(repository: string | undefined, flags: CatalogBuildFlags): Promise<Input[]> {
  if (!repository)
    throw new UsageError(`"${BUILTIN}" has no published images: add --repository, to push them there.`);
  const { shipped, problems } = await builtinCatalog();
  if (problems[0]) throw new SetpointError(problems[0].message);
  const { base, platform, insecureRegistry } = flags;
  const inputs: Input[] = [];
  for (const [name, each] of [...shipped].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const tag = `${repository}/${name}:v${ownPackage().version}`;
    const built = await buildImage(each.entry, {
      base,
      platform,
      insecureRegistry,
      operator: each.operator,
      tag,
      push: true,
    });
    inputs.push(shippedBundle(each, `${built.name}@${built.digest}`));
  }
  return inputs;
}
