import { fileURLToPath, pathToFileURL } from "node:url";
import { isEngineFile } from "../../engines/files/locate.ts";
import { isOperator, type Operator } from "../../runtime/operator.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { PACKAGE_ROOT } from "../package.ts";
import { shownPath } from "./locate.ts";

const REMEDY = 'end it with "export default operator({ name, controllers })"';

/** Imports the bundle made from `entry`, and returns the operator that it exports. */
export async function evaluate(bundle: string, entry: string): Promise<Operator> {
  const exported = await importBundle(bundle, entry);
  // Compiled CommonJS puts its default one level down.
  const operator = [exported, (exported as { default?: unknown } | null)?.default].find(isOperator);
  if (operator) return operator;
  // esbuild takes a file with no exports for CommonJS, whose default is an empty object.
  const absent =
    exported === undefined || (exported?.constructor === Object && !Object.keys(exported).length);
  const problem = absent ? "has no default export" : "has a default export that is not an operator";
  throw new SetpointError(`${shownPath(entry)} ${problem}: ${REMEDY}.`);
}

async function importBundle(bundle: string, entry: string): Promise<unknown> {
  process.setSourceMapsEnabled(true);
  let fail: (reason: unknown) => void = () => {};
  const stuck = (): void => fail("a top-level await can never finish; remove it or settle its promise");
  try {
    return await new Promise((resolve, reject) => {
      fail = reject;
      process.on("beforeExit", stuck).on("uncaughtException", fail);
      const loading = import(pathToFileURL(bundle).href) as Promise<{ default?: unknown }>;
      // One more turn lets a promise that the file left rejected be reported here.
      loading.then((module) => setImmediate(resolve, module.default), reject);
    });
  } catch (error) {
    // An engine names the place itself. The error's class is another if the caller is not the built package.
    if (isEngineFile(entry) && error instanceof Error && error.name === "SetpointError")
      throw new SetpointError(error.message);
    const place = placeOf(error, bundle) ?? shownPath(entry);
    const message = messageOf(error).replaceAll(pathToFileURL(`${PACKAGE_ROOT}dist`).href, "setpoint");
    throw new SetpointError(`${place} failed to load: ${message}`);
  } finally {
    process.off("beforeExit", stuck).off("uncaughtException", fail);
  }
}

/** The innermost place in the author's own files on the error's stack. */
function placeOf(error: unknown, bundle: string): string | undefined {
  const stack = error instanceof Error ? (error.stack ?? "") : "";
  for (const [, where = "", position] of stack.matchAll(/^\s+at (?:[^(\n]*\()?(.+?)(:\d+:\d+)\)?$/gm)) {
    const file = where.startsWith("file:") ? fileURLToPath(where) : where;
    const foreign = /^(async )?node:|node_modules/.test(file) || file.startsWith(`${PACKAGE_ROOT}dist`);
    if (!foreign && file !== bundle) return shownPath(file) + position;
  }
  return undefined;
}
