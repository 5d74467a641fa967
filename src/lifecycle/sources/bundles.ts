import { BUNDLE_LIMITS, type Bundle, readBundle } from "../../packaging/olm/bundle.ts";
import { bundleFolderFiles, readBundleFolder } from "../../packaging/olm/folder.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { documentsIn } from "../catalog/documents.ts";
import { digestOf, embeddedIn } from "../catalog/entry.ts";
import { CATALOG } from "../catalog/load.ts";
import { type CatalogEntry, type LoadedCatalog, releaseName } from "../catalog/model.ts";
import { versionOf } from "../catalog/versions.ts";
import type { Choice } from "../resolve/request.ts";
import { type Expected, withSource } from "./open.ts";
import type { Source, SourceOptions } from "./source.ts";

/** A bundle, and the digest of the image, archive, folder or embedded objects that it was read from. */
export interface FetchedBundle {
  readonly bundle: Bundle;
  readonly digest: string;
}

export const BUNDLE_KEY = "operators.operatorframework.io.bundle.";
/** An image may have a base beside the bundle's own files. */
export const BUNDLE: Expected = {
  mebibytes: 4 * BUNDLE_LIMITS.mebibytes,
  folderIn: () => "/",
  filesIn: (folder, name) => Object.keys(bundleFolderFiles(folder, name)).sort(),
};

/** Reads the bundle in a folder, a tar archive or an image. */
export function loadBundle(source: Source, options: SourceOptions = {}): Promise<FetchedBundle> {
  return withSource(source, BUNDLE, options, async ({ name, digest, unpack }) => ({
    bundle: readBundleFolder(await unpack(), name),
    digest,
  }));
}

/** Gets the bundle that a catalog lists, and checks that it is that one. */
export async function fetchBundle(
  choice: Choice<LoadedCatalog>,
  options: SourceOptions = {},
): Promise<FetchedBundle> {
  const { entry, catalog } = choice;
  const access = { ...catalog.access, ...options };
  const fetched = entry.image
    ? await loadBundle({ image: entry.image }, access)
    : await unembed(entry, catalog, access);
  const { bundle } = fetched;
  if (bundle.package === entry.package && versionOf(bundle.version).compare(entry.version) === 0)
    return fetched;
  throw new SetpointError(
    `The catalog ${catalog.name} lists ${releaseName(entry)}, but ${bundle.source} holds ${bundle.package} ${bundle.version}: have the catalog corrected.`,
  );
}

/** Embedded objects would fill the memory, so the catalog is read again for those that are wanted. */
function unembed(entry: CatalogEntry, catalog: LoadedCatalog, access: SourceOptions): Promise<FetchedBundle> {
  const source = "image" in catalog.source ? { ...catalog.source, digest: catalog.digest } : catalog.source;
  return withSource(source, CATALOG, access, async ({ name, unpack }) => {
    for await (const found of documentsIn(await unpack(), name)) {
      const document = "value" in found && isRecord(found.value) ? found.value : {};
      if (
        document.schema !== "olm.bundle" ||
        document.name !== entry.name ||
        document.package !== entry.package
      )
        continue;
      const objects = embeddedIn(document);
      const digest = digestOf(objects);
      if (digest === entry.embedded)
        return { bundle: bundleOf(objects, entry.package, `${entry.name} of ${name}`), digest };
    }
    throw new SetpointError(
      `The catalog ${catalog.name} has changed ${entry.name} since it was read: try again.`,
    );
  });
}

function bundleOf(objects: readonly string[], packageName: string, source: string): Bundle {
  const files = objects.map((data, at): [string, Buffer] => [
    `manifests/${String(at + 1).padStart(4, "0")}.json`,
    Buffer.from(data, "base64"),
  ]);
  const annotations = JSON.stringify({ annotations: { [`${BUNDLE_KEY}package.v1`]: packageName } });
  return readBundle({ ...Object.fromEntries(files), "metadata/annotations.yaml": annotations }, source);
}
