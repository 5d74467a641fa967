import { existsSync, readFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import * as esbuild from "esbuild";
import { decodeText } from "../wire/text.ts";

export interface Sources {
  /** Asked before each file is read. Other files are left to esbuild. */
  isOwn(path: string): boolean;
  /** Where the file will seem to be when the bundle runs. */
  locate(path: string): { readonly file: string; readonly folder: string; readonly url: string };
  /** The path as a message shows it. */
  shown?(path: string): string;
  /** As esbuild's option, for these files alone. */
  readonly keepNames?: boolean;
}

/** Whether Node takes the file for an ES module. */
export function isModule(file: string): boolean {
  if (extname(file) !== ".js") return extname(file) === ".mjs";
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json");
    if (!existsSync(manifest)) continue;
    return (JSON.parse(readFileSync(manifest, "utf8").trim()) as { type?: string }).type === "module";
  }
  return false;
}

/** Decodes each source file, and makes `import.meta` and `__dirname` name it, not the bundle. */
export function ownSources(sources: Sources): esbuild.Plugin {
  const setup = (build: esbuild.PluginBuild): void => {
    build.onLoad({ filter: /./, namespace: "file" }, async ({ path }) => {
      if (!sources.isOwn(path) || !/\.([cm]?[jt]s|json)$/.test(path)) return undefined;
      // esbuild reads only UTF-8, and would damage other text in silence.
      const contents = decodeText(readFileSync(path), sources.shown?.(path) ?? path);
      const rewritten = sources.keepNames || /import\.meta|__dirname|__filename/.test(contents);
      if (path.endsWith(".json") || !rewritten) return { contents, loader: "default" };
      const { file, folder, url } = sources.locate(path);
      const rewriting = esbuild.build({
        keepNames: sources.keepNames,
        legalComments: "inline",
        platform: "node",
        target: build.initialOptions.target,
        logLevel: "silent",
        entryPoints: [path],
        plugins: [
          {
            name: "decoded",
            setup: (inner) => inner.onLoad({ filter: /./ }, () => ({ contents, loader: "default" })),
          },
        ],
        outfile: `${path}.out.js`,
        write: false,
        sourcemap: "inline",
        define: {
          "import.meta.url": JSON.stringify(url),
          "import.meta.filename": JSON.stringify(file),
          "import.meta.dirname": JSON.stringify(folder),
          __filename: JSON.stringify(file),
          __dirname: JSON.stringify(folder),
        },
      });
      // A mistake is left for the outer build to report, with its place.
      return rewriting.then(
        ({ outputFiles }) => ({ contents: outputFiles[0]?.text, loader: "js" }),
        () => ({ contents, loader: "default" }),
      );
    });
  };
  return { name: "own-sources", setup };
}
