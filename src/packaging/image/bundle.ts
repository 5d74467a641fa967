import { isBuiltin } from "node:module";
import { basename, isAbsolute, join, posix, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { isEngineFile } from "../../engines/files/locate.ts";
import { HELPER_FILES } from "../../runtime/image.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Tree } from "../oci/layer.ts";
import { isModule, ownSources } from "../sources.ts";
import { isFile, isWithin, placeInImage, wayTo } from "./folders.ts";
import { keptNames } from "./names.ts";
import {
  addPackages,
  findPackage,
  ownerOf,
  type Package,
  type Placed,
  packagesOf,
  placePackages,
  refuseNative,
  undeclaredAddOn,
} from "./packages.ts";
import { type SourceMapJson, thinned } from "./source-map.ts";
import { mentionsTranslations, withoutUnused } from "./unused.ts";

/** The copy of Setpoint that goes into the image. */
export interface Framework {
  readonly root: string;
  readonly version: string;
  readonly exports: Readonly<Record<string, string>>;
  /** The module whose `main` takes the operator's module, and runs it. */
  readonly main: string;
}

export interface Project {
  readonly framework: Framework;
  /** The folder that becomes /app. */
  readonly root: string;
  /** The packages to copy rather than bundle. */
  readonly packages: readonly string[];
  /** Whether the operator serves any. */
  readonly webhooks: boolean;
}

export interface Bundle {
  readonly tree: Tree;
  readonly bundled: readonly Package[];
  readonly copied: readonly Placed[];
  /** The declared packages that the code imports. */
  readonly imported: readonly string[];
}

const MAP = `${HELPER_FILES.script}.map`;
const REQUIRE = "__setpointRequire";
const REQUIRED = "required";
const BANNER = `import { createRequire as ${REQUIRE}From } from "node:module"; const ${REQUIRE} = ${REQUIRE}From(import.meta.url), require = ${REQUIRE}, __filename = import.meta.filename, __dirname = import.meta.dirname;`;

/** Nothing in the output names a folder of this machine: minifying removes esbuild's own mentions. */
const OPTIONS = {
  bundle: true,
  write: false,
  platform: "node",
  target: "node20.19",
  format: "esm",
  minifyIdentifiers: true,
  minifyWhitespace: true,
  lineLimit: 160,
  logLevel: "silent",
} as const;

/** Bundles the operator with the code that runs it, as the folder `home` of an image. It gets the `extra` packages too. */
export function bundleOperator(
  entry: string,
  home: string,
  project: Project,
  extra: ReadonlyMap<string, Package>,
): Promise<Bundle> {
  const [main, operator] = [project.framework.main, entry].map((path) => JSON.stringify(path));
  const place = JSON.stringify(placeInImage(project.root, entry));
  const start = isEngineFile(entry)
    ? `import { engineOperator } from "setpoint/engines";\nawait main(() => engineOperator(${place}));`
    : `import * as loaded from ${operator};\nawait main(loaded);`;
  const contents = `import { main } from ${main};\n${start}`;
  return bundle(
    { stdin: { contents, resolveDir: project.root, sourcefile: "(start)" } },
    entry,
    home,
    project,
    extra,
  );
}

export function bundleScript(entry: string, home: string, project: Project): Promise<Bundle> {
  return bundle({ entryPoints: [entry] }, entry, home, project);
}

/** The program of the init container that `helper()` describes. */
export async function bundleCopier(): Promise<string> {
  const entry = fileURLToPath(new URL("copy-helper-main", import.meta.url));
  const { outputFiles } = await esbuild.build({ ...OPTIONS, entryPoints: [entry], tsconfigRaw: {} });
  return outputFiles[0]?.text ?? "";
}

async function bundle(
  input: esbuild.BuildOptions,
  entry: string,
  home: string,
  project: Project,
  extra: ReadonlyMap<string, Package> = new Map(),
  translations: boolean = false,
): Promise<Bundle> {
  const { root } = project;
  const imported = new Map<string, Package>();
  const built = await esbuild
    .build({
      ...input,
      ...OPTIONS,
      absWorkingDir: root,
      outfile: join(root, HELPER_FILES.script),
      // Resolve as Node does, so that the image runs the code that `run` does.
      mainFields: ["main"],
      conditions: [],
      ignoreAnnotations: true,
      metafile: true,
      sourcemap: "linked",
      sourcesContent: false,
      banner: { js: BANNER },
      plugins: [
        imports(project, imported),
        withoutUnused({ webhooks: project.webhooks, translations }, (path) =>
          isOurs(project.framework, path),
        ),
        authorsFiles(project),
        keptNames(isForeign(project)),
      ],
    })
    .catch((error: unknown) => {
      throw explained(error, entry, root);
    });
  const inputs = Object.keys(built.metafile.inputs).filter((input) => !input.startsWith(`${REQUIRED}:`));
  const files = inputs.map((each) => resolve(root, each));
  const others = files.filter((file) => isForeign(project)(file) && isFile(file));
  if (!translations && mentionsTranslations(others)) return bundle(input, entry, home, project, extra, true);
  const bundled = packagesOf(files);
  refuseNative(bundled.filter(({ folder }) => folder !== resolve(project.framework.root)));
  const textOf = (name: string): string =>
    built.outputFiles.find(({ path }) => basename(path) === name)?.text ?? "";
  const full = JSON.parse(textOf(MAP)) as SourceMapJson;
  const sources = full.sources.map((source) => stableName(source, project));
  const map = thinned({ ...full, sources }, (source) => !source.startsWith("file:///node_modules/"));
  const tree: Tree = new Map([
    [posix.join(home, HELPER_FILES.script), { content: textOf(HELPER_FILES.script) }],
    [posix.join(home, MAP), { content: JSON.stringify(map) }],
  ]);
  const copied = placePackages(new Map([...extra, ...imported]), home);
  addPackages(tree, copied);
  return { tree, bundled, copied, imported: [...imported.keys()] };
}

/** What a stack trace calls the file, wherever the project and its packages are installed. */
function stableName(source: string, project: Project): string {
  const { root, framework } = project;
  if (source.startsWith(`${REQUIRED}:`)) return source;
  const url = new URL(source, pathToFileURL(join(root, MAP)));
  const file = fileURLToPath(url);
  const owner = isOurs(framework, file) ? { name: "setpoint", folder: framework.root } : ownerOf(file);
  const place =
    owner && !isAuthors(project, file)
      ? `/node_modules/${owner.name}/${wayTo(owner.folder, file)}`
      : placeInImage(root, file);
  return fileUrl(place);
}

function isOurs(framework: Framework, file: string): boolean {
  return isWithin(join(framework.root, "dist"), file);
}

/** Of our code and zod we know that they go by no function's name, and choose no language. */
function isForeign({ framework }: Project): (path: string) => boolean {
  return (path) => !isOurs(framework, path) && ownerOf(path)?.name !== "zod";
}

function fileUrl(place: string): string {
  return `file://${encodeURI(place).replace(/[#?]/g, encodeURIComponent)}`;
}

/** An operator that is itself in an installed package, as a shipped one is, has its own files there. */
function isAuthors({ root, framework }: Project, file: string): boolean {
  const owner = ownerOf(file);
  return !isOurs(framework, file) && (!owner || isWithin(owner.folder, root));
}

function authorsFiles(project: Project): esbuild.Plugin {
  return ownSources({
    keepNames: true,
    isOwn: (path) => isAuthors(project, path),
    locate: (path) => {
      const file = placeInImage(project.root, path);
      return { file, folder: posix.dirname(file), url: fileUrl(file) };
    },
  });
}

function imports(project: Project, imported: Map<string, Package>): esbuild.Plugin {
  const { framework, packages } = project;
  const inner = Symbol("inner");
  const setup = (build: esbuild.PluginBuild): void => {
    // Left to esbuild, they would take options from the tsconfig.json that only a checkout of Setpoint has.
    build.onResolve({ filter: /\.js$/ }, ({ path, resolveDir }) => {
      const file = resolve(resolveDir, path);
      return (path.startsWith(".") || isAbsolute(path)) && isOurs(framework, file)
        ? { path: file }
        : undefined;
    });
    build.onResolve({ filter: /^setpoint(\/|$)/ }, ({ path }) => {
      const target = framework.exports[path.replace("setpoint", ".")];
      if (target && path !== "setpoint/testing") return { path: join(framework.root, target) };
      return { errors: [{ text: `An image cannot hold "${path}": import it only from tests.` }] };
    });
    build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData === inner || kind === "entry-point" || isBuiltin(path)) return undefined;
      const name = packages.find((each) => path === each || path.startsWith(`${each}/`));
      if (!name && kind !== "dynamic-import") return undefined;
      const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: inner });
      const installed = name && findPackage(name, resolveDir);
      if (!name || !installed) {
        // A package's optional peer: its absence is for the code to handle, when it runs.
        const optional = found.errors.length > 0 && !isAuthors(project, importer);
        return optional ? { path, external: true } : undefined;
      }
      if ((imported.get(name) ?? installed).folder !== installed.folder) {
        return {
          errors: [
            {
              text: `Two copies of ${name} are imported: run "npm dedupe", or declare the package that imports this one.`,
            },
          ],
        };
      }
      imported.set(name, installed);
      // Through require(), any named import works, not only those that Node can spot in the source.
      return kind !== "require-call" && isModule(found.path)
        ? { path, external: true }
        : { path, namespace: REQUIRED };
    });
    build.onLoad({ filter: /./, namespace: REQUIRED }, ({ path }) => ({
      contents: `module.exports = ${REQUIRE}(${JSON.stringify(path)});`,
    }));
    build.onLoad({ filter: /\.node$/ }, ({ path }) => {
      const owner = ownerOf(path);
      if (owner) throw undeclaredAddOn(owner.name);
      throw new SetpointError(
        `${path} is a native add-on, which cannot be bundled: put it in a package, and declare that in image.packages.`,
      );
    });
  };
  return { name: "imports", setup };
}

function explained(error: unknown, entry: string, root: string): unknown {
  const [first, ...rest] = (error as Partial<esbuild.BuildFailure>).errors ?? [];
  if (!first) return error;
  if (first.detail instanceof SetpointError) return first.detail;
  const { file = entry, line, column = 0 } = first.location ?? {};
  const place = `${resolve(root, file)}${line ? `:${line}:${column + 1}` : ""}`;
  const remedy = first.text.startsWith("Could not resolve")
    ? ": install the package, or correct the import."
    : "";
  return new SetpointError(
    `${place}: ${first.text}${remedy}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`,
  );
}
