// Node parses a bundle whole at start, so what an operator cannot reach would still cost it time and memory.
import { readFileSync } from "node:fs";
import type * as esbuild from "esbuild";

const TRANSLATIONS = /[\\/]zod[\\/]v4[\\/]locales[\\/]index\.js$/;
const WEBHOOK_SERVER = /[\\/]webhooks[\\/]serving\.js$/;
const NO_WEBHOOKS =
  "The operator had no webhooks when its image was built: declare them whatever the environment.";

export interface Uses {
  readonly webhooks: boolean;
  readonly translations: boolean;
}

/** Leaves out the webhook server with its certificate library, and zod's messages in other languages. */
export function withoutUnused(uses: Uses, isOurs: (path: string) => boolean): esbuild.Plugin {
  const setup = (build: esbuild.PluginBuild): void => {
    build.onLoad({ filter: TRANSLATIONS }, () =>
      uses.translations ? undefined : { contents: "export {};" },
    );
    build.onLoad({ filter: WEBHOOK_SERVER }, ({ path }) =>
      uses.webhooks || !isOurs(path)
        ? undefined
        : { contents: `export {}; throw new Error(${JSON.stringify(NO_WEBHOOKS)});` },
    );
  };
  return { name: "without-unused", setup };
}

/** Whether any of these files may ask for `z.locales`. */
export function mentionsTranslations(files: readonly string[]): boolean {
  return files.some((file) => readFileSync(file, "latin1").includes("locales"));
}
