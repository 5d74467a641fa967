import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Content } from "../../packaging/oci/content.ts";
import { assembleImage } from "../../packaging/oci/image.ts";
import { makeLayer, type Tree } from "../../packaging/oci/layer.ts";
import type { Bundle, BundleFiles } from "../../packaging/olm/bundle.ts";
import { bundleFolderFiles } from "../../packaging/olm/folder.ts";
import { CONFIGS_LABEL } from "../catalog/load.ts";
import { BUNDLE_KEY } from "./bundles.ts";
import { filesIn } from "./files.ts";

/** Nothing in these images runs, but each must name a platform. */
async function imageOf(tree: Tree, Labels: Record<string, string>): Promise<Content> {
  const platform = { os: "linux", architecture: "amd64" };
  return (await assembleImage({ platform, layers: [await makeLayer(tree)], settings: { Labels } })).manifest;
}

/** The files of a bundle's folder that belong in its image. */
export function bundleFilesIn(folder: string, source: string): BundleFiles {
  const files = filesIn(folder, source).filter((file) => /^(manifests|metadata|tests)\//.test(file));
  const listed = Object.fromEntries(files.map((file) => [file, readFileSync(join(folder, file))]));
  return { ...listed, ...bundleFolderFiles(folder, source) };
}

/** The image that OLM takes a bundle from. The same files give the same digest. */
export function bundleImage(bundle: Bundle, files: BundleFiles): Promise<Content> {
  const labels = Object.entries({
    "mediatype.v1": "registry+v1",
    "manifests.v1": "manifests/",
    "metadata.v1": "metadata/",
    "package.v1": bundle.package,
    "channels.v1": bundle.channels.join(","),
    "channel.default.v1": bundle.defaultChannel,
  });
  return imageOf(
    new Map(Object.entries(files).map(([path, content]) => [path, { content }])),
    Object.fromEntries(labels.flatMap(([key, value]) => (value ? [[BUNDLE_KEY + key, value]] : []))),
  );
}

/** The image of a catalog's file or folder. */
export function catalogImage(path: string, source: string): Promise<Content> {
  const files = statSync(path).isDirectory()
    ? filesIn(path, source).map((file) => [file, join(path, file)] as const)
    : [[basename(path).replace(/^\.+/, ""), path] as const];
  const tree: Tree = new Map(files.map(([name, file]) => [`/configs/${name}`, { file, executable: false }]));
  return imageOf(tree, { [CONFIGS_LABEL]: "/configs" });
}
