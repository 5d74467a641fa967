import { writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, extname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { isEngineFile } from "../../engines/files/locate.ts";
import { isModule, ownSources } from "../../packaging/sources.ts";
import { SetpointError } from "../../wire/errors.ts";
import { ownPackage, PACKAGE_ROOT } from "../package.ts";
import { engineModule } from "./engine-module.ts";
import { shownPath } from "./locate.ts";

/** Hears what a compilation depends on, even one that fails. */
export interface Inputs {
  /** Called before the file is read. */
  file(path: string): void;
  /** A folder in which an import was sought and not found. */
  missing(folder: string): void;
}

const COMMON = { platform: "node", target: `node${process.versions.node}`, logLevel: "silent" } as const;
const REQUIRE = "__setpointRequire";
const REQUIRED = "required";

/**
 * Bundles the author's own files into one ES module that can be imported from anywhere on this machine.
 * Packages stay where they are installed, so their native add-ons and data files work.
 */
export async function compile(entry: string, outfile: string, inputs?: Inputs): Promise<void> {
  if (isEngineFile(entry)) return writeFile(outfile, engineModule(entry));
  try {
    await esbuild.build({
      ...COMMON,
      entryPoints: [entry],
      outfile,
      bundle: true,
      format: "esm",
      // Resolve as Node does, not as a bundler would like to.
      mainFields: ["main"],
      conditions: [],
      ignoreAnnotations: true,
      keepNames: true,
      sourcemap: "inline",
      sourcesContent: false,
      banner: {
        js: `import { createRequire as ${REQUIRE}From } from "node:module"; const ${REQUIRE} = ${REQUIRE}From(${JSON.stringify(entry)}), require = ${REQUIRE};`,
      },
      plugins: [installedPackages(inputs), ownFiles(inputs)],
    });
  } catch (error) {
    const [first, ...rest] = (error as Partial<esbuild.BuildFailure>).errors ?? [];
    if (!first) throw error;
    if (first.detail instanceof SetpointError) throw first.detail;
    const { file = entry, line, column = 0 } = first.location ?? {};
    const place = `${shownPath(resolve(file))}${line ? `:${line}:${column + 1}` : ""}`;
    throw new SetpointError(`${place}: ${first.text}${rest.length > 0 ? ` (and ${rest.length} more)` : ""}`);
  }
}

/**
 * Ends the compiler's process, which every compilation in this one shares: any under way would never finish.
 * So it is only for a command that goes on running after its last.
 */
export function endCompiler(): Promise<void> {
  return esbuild.stop();
}

function installedPackages(inputs?: Inputs): esbuild.Plugin {
  const inner = Symbol("inner");
  const { exports } = ownPackage();
  const leaveOut = (path: string, kind: esbuild.ImportKind): esbuild.OnResolveResult =>
    kind !== "require-call" && isModule(path)
      ? { path: pathToFileURL(path).href, external: true }
      : // Through require(), any named import works, not only those that Node can spot in the source.
        { path, namespace: REQUIRED };

  const setup = (build: esbuild.PluginBuild): void => {
    build.onResolve({ filter: /^setpoint(\/|$)/ }, ({ path, kind }) => {
      const target = exports[path.replace("setpoint", ".")];
      if (target) return leaveOut(join(PACKAGE_ROOT, target), kind);
      const known = Object.keys(exports).filter((key) => !extname(key));
      const names = known.map((key) => key.replace(".", "setpoint")).join(", ");
      return { errors: [{ text: `There is no "${path}": import from one of ${names}.` }] };
    });
    build.onResolve({ filter: /./ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData === inner || kind === "entry-point" || isBuiltin(path)) return undefined;
      const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: inner });
      if (found.errors.length === 0) {
        const installed = /[\\/]node_modules[\\/].*\.[cm]?js$|\.node$/.test(found.path);
        return installed ? leaveOut(found.path, kind) : undefined;
      }
      const local = /^[./]/.test(path);
      inputs?.missing(local ? dirname(resolve(resolveDir, path)) : resolveDir);
      // These may be guarded by a try, which esbuild allows for.
      if (kind !== "import-statement") return undefined;
      const remedy = local ? "check the path" : "install the package, or check its name";
      return { errors: [{ text: `Cannot find "${path}": ${remedy}.` }] };
    });
    build.onLoad({ filter: /./, namespace: REQUIRED }, ({ path }) => ({
      contents: `module.exports = ${REQUIRE}(${JSON.stringify(path)});`,
    }));
  };
  return { name: "installed-packages", setup };
}

function ownFiles(inputs?: Inputs): esbuild.Plugin {
  return ownSources({
    isOwn: (path) => {
      inputs?.file(path);
      return true;
    },
    locate: (file) => ({ file, folder: dirname(file), url: pathToFileURL(file).href }),
    shown: shownPath,
  });
}
