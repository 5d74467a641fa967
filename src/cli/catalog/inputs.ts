import { readdirSync } from "node:fs";
import { join } from "node:path";
import { BUNDLE, loadBundle } from "../../lifecycle/sources/bundles.ts";
import { bundleFilesIn } from "../../lifecycle/sources/images.ts";
import { withSource } from "../../lifecycle/sources/open.ts";
import { parseSource, type Source, type SourceOptions } from "../../lifecycle/sources/source.ts";
import { formatReference, parseReference } from "../../packaging/oci/reference.ts";
import type { Bundle, BundleFiles } from "../../packaging/olm/bundle.ts";
import { isBundleFolder, readBundleFolder } from "../../packaging/olm/folder.ts";
import { SetpointError } from "../../wire/errors.ts";
import { statOf } from "../load/locate.ts";

/** A bundle that has an image, or the files to make one from. */
export type Input = { readonly bundle: Bundle } & (
  | { readonly image: string }
  | { readonly files: BundleFiles }
);

/** As deep as <repository>/operators/<package>/<version>. */
const MAX_DEPTH = 3;

/** The bundles that an argument names: one at a source, or all that lie below a folder. */
export async function inputsFrom(text: string, access: SourceOptions): Promise<Input[]> {
  const source = parseSource(text);
  if ("image" in source) {
    const { bundle, digest } = await loadBundle(source, access);
    return [{ bundle, image: formatReference({ ...parseReference(source.image), tag: undefined, digest }) }];
  }
  if (!("path" in source) || source.digest || !statOf(source.path)?.isDirectory())
    return [await unpublished(source, access)];
  const inputs: Input[] = [];
  for (const path of bundlesBelow(source.path, 0)) inputs.push(await unpublished({ path }, access));
  if (inputs.length > 0) return inputs;
  throw new SetpointError(
    `${text} holds no bundle: give a folder with manifests/ and metadata/, or one above such folders.`,
  );
}

export function unpublished(
  source: Source,
  access: SourceOptions,
): Promise<{ bundle: Bundle; files: BundleFiles }> {
  return withSource(source, BUNDLE, access, async ({ name, unpack }) => {
    const folder = await unpack();
    return { bundle: readBundleFolder(folder, name), files: bundleFilesIn(folder, name) };
  });
}

function bundlesBelow(folder: string, depth: number): string[] {
  // Half a bundle is taken too, to be refused: left out in silence, it would be a release that went missing.
  if (isBundleFolder(folder) || (depth > 0 && statOf(join(folder, "manifests")))) return [folder];
  if (depth === MAX_DEPTH) return [];
  return readdirSync(folder)
    .filter(
      (name) => !name.startsWith(".") && name !== "node_modules" && statOf(join(folder, name))?.isDirectory(),
    )
    .sort()
    .flatMap((name) => bundlesBelow(join(folder, name), depth + 1));
}
