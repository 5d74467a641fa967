import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PACKAGE_ROOT } from "../package.ts";

/** The module that an engine's file stands for. */
export function engineModule(file: string): string {
  const engines = pathToFileURL(join(PACKAGE_ROOT, "dist/engines/index.js")).href;
  return `import { engineOperator } from ${JSON.stringify(engines)};\nexport default await engineOperator(${JSON.stringify(file)});\n`;
}
