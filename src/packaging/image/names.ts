import { readFileSync } from "node:fs";
import { basename } from "node:path";
import * as esbuild from "esbuild";

/**
 * Makes the functions and classes of these files keep their names when the bundle is minified. esbuild's
 * own option is for a whole bundle, and defines a property on each closure as it is made, which is slow.
 */
export function keptNames(applies: (path: string) => boolean): esbuild.Plugin {
  const setup = (build: esbuild.PluginBuild): void => {
    build.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: "file" }, async ({ path }) => {
      if (!applies(path)) return undefined;
      try {
        const { code } = await esbuild.transform(readFileSync(path), {
          loader: path.endsWith("ts") ? "ts" : "js",
          keepNames: true,
          legalComments: "inline",
          sourcemap: "inline",
          sourcesContent: false,
          sourcefile: basename(path),
        });
        return { contents: code, loader: "js" };
      } catch {
        // The build then reports the mistake, with its place.
        return undefined;
      }
    });
  };
  return { name: "kept-names", setup };
}
