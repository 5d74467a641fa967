import { dirname, posix, resolve } from "node:path";
import { environment } from "../../client/environment.ts";
import { HELPER_FILES, IN_IMAGE } from "../../runtime/image.ts";
import { hasWebhooks, type Operator } from "../../runtime/operator.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Content, Platform } from "../oci/content.ts";
import { assembleImage, assembleIndex, type Image } from "../oci/image.ts";
import { makeLayer, type Tree } from "../oci/layer.ts";
import type { RegistryOptions } from "../oci/session.ts";
import { type Base, openBases, searchPathOf } from "./base.ts";
import { type Bundle, bundleCopier, bundleOperator, bundleScript, type Framework } from "./bundle.ts";
import { declaredFiles, isFile, projectRoot } from "./folders.ts";
import { addOnsFor, declaredPrograms } from "./native.ts";
import { findPackage, type Package } from "./packages.ts";
import { NON_ROOT } from "./programs.ts";
import { sbomOf } from "./sbom.ts";

/** What an operator's image gives Node. The benchmark runs with the same. */
export const NODE_FLAGS: readonly string[] = ["--enable-source-maps", "--max-semi-space-size=8"];

export interface Build {
  readonly operator: Operator;
  /** The real path of its file. */
  readonly entry: string;
  readonly framework: Framework;
  /** An image in a registry, the path of an archive, or "local". */
  readonly base: string;
  readonly platforms?: readonly Platform[] | undefined;
  readonly registry: RegistryOptions;
  /** A folder that stays until the image has been written or pushed. */
  readonly scratch: string;
}

/** An operator's image. The layers of a base in a registry are fetched only when they are opened. */
export interface OperatorImage {
  /** Its manifest or, for several platforms, its index. */
  readonly root: Content;
  readonly platforms: readonly Platform[];
}

/** What is the same on every platform. */
interface Code {
  readonly bundles: readonly Bundle[];
  readonly tree: Tree;
  readonly files: Tree;
}

export async function makeOperatorImage(build: Build): Promise<OperatorImage> {
  const code = await codeOf(build);
  const { platforms, scratch, registry } = build;
  const needs = build.operator.image?.needs;
  const images: Image[] = [];
  for (const base of await openBases(build.base, { platforms, scratch, registry, needs })) {
    images.push(await imageOn(base, code, build));
  }
  const only = images.length === 1 ? images[0] : undefined;
  return {
    root: only?.manifest ?? (await assembleIndex(images)),
    platforms: images.map(({ config }) => config),
  };
}

async function codeOf({ operator, entry, framework }: Build): Promise<Code> {
  const { files: paths = [], packages = [], scripts = {}, programs = {} } = operator.image ?? {};
  const files = declaredFiles(entry, paths);
  const project = { framework, root: projectRoot(entry, paths), packages, webhooks: hasWebhooks(operator) };
  const bundles: Bundle[] = [];
  for (const [name, path] of Object.entries(scripts)) {
    const script = resolve(dirname(entry), path);
    if (!isFile(script)) {
      throw new SetpointError(
        `The script "${name}" is not at ${script}: give a path from the operator's file.`,
      );
    }
    bundles.push(await bundleScript(script, posix.join(IN_IMAGE.scripts, name), project));
  }
  // A package that no script imports is the operator's, which may import it by a computed name.
  const others = packages.filter((name) => !bundles.some(({ imported }) => imported.includes(name)));
  const extra = new Map(others.map((name) => [name, installed(name, dirname(entry))]));
  bundles.push(await bundleOperator(entry, IN_IMAGE.operator, project, extra));
  const tree: Tree = new Map(bundles.flatMap((bundle) => [...bundle.tree]));
  if (Object.keys({ ...scripts, ...programs }).length > 0)
    tree.set(IN_IMAGE.copier, { content: await bundleCopier() });
  return { bundles, tree, files };
}

function installed(name: string, folder: string): Package {
  const found = findPackage(name, folder);
  if (found) return found;
  throw new SetpointError(
    `The package ${name} of image.packages is not installed: run "npm install ${name}".`,
  );
}

async function imageOn(base: Base, { bundles, tree, files }: Code, build: Build): Promise<Image> {
  const { operator, entry, framework, registry } = build;
  const copied = bundles.flatMap((bundle) => bundle.copied);
  const programs = declaredPrograms(operator.image?.programs, entry, base, registry.env ?? environment());
  const native: Tree = new Map(
    [...addOnsFor(base, copied, tree), ...programs].filter(([path]) => !base.local?.has(path)),
  );
  const sbom = await sbomOf({
    operator: operator.name,
    frameworkVersion: framework.version,
    base,
    packages: [...bundles.flatMap((bundle) => bundle.bundled), ...copied],
    files: new Map([...files, ...native]),
  });
  // What changes least goes first and apart, so that a new version pushes and pulls little.
  const isPackage = ([path]: readonly [string, unknown]): boolean => path.includes("/node_modules/");
  const steady: Tree = new Map([...native, ...[...tree].filter(isPackage)]);
  const changing: Tree = new Map([...files, ...[...tree].filter((each) => !isPackage(each))]);
  changing.set(IN_IMAGE.sbom, { content: sbom });
  const added = await Promise.all([steady, changing].filter(({ size }) => size > 0).map(makeLayer));
  const annotations = base.name && {
    "org.opencontainers.image.base.name": base.name,
    "org.opencontainers.image.base.digest": base.image.manifest.descriptor.digest,
  };
  return assembleImage({
    platform: base.image.config,
    layers: [...base.image.layers, ...added],
    settings: {
      User: `${NON_ROOT}:${NON_ROOT}`,
      Env: variablesOn(base),
      Entrypoint: [base.node, ...NODE_FLAGS, posix.join(IN_IMAGE.operator, HELPER_FILES.script)],
      WorkingDir: IN_IMAGE.files,
      Labels: { "org.opencontainers.image.title": operator.name },
    },
    annotations: annotations || undefined,
  });
}

function variablesOn({ image, node }: Base): string[] {
  const folders = [IN_IMAGE.programs, ...(node.startsWith("/") ? [posix.dirname(node)] : [])];
  const path = new Set([...folders, ...searchPathOf(image).split(":")]);
  const inherited = image.config.config?.Env?.filter((pair) => !/^(PATH|HOME)=/.test(pair)) ?? [];
  // Programs such as helm write below HOME, and only /tmp is writable.
  return [`PATH=${[...path].join(":")}`, "HOME=/tmp", ...inherited];
}
