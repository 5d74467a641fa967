import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Operator } from "../../runtime/operator.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { compile } from "./compile.ts";
import { evaluate } from "./evaluate.ts";
import { locateOperator } from "./locate.ts";

/** Runs `work` with a private folder, which goes afterwards, even if the process exits first. */
export async function withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  let folder: string;
  try {
    folder = realpathSync(mkdtempSync(join(tmpdir(), "setpoint-")));
  } catch (error) {
    throw new SetpointError(
      `Cannot make a temporary folder (${messageOf(error)}): set TMPDIR to a writable one.`,
    );
  }
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  process.once("exit", remove);
  try {
    return await work(folder);
  } finally {
    process.off("exit", remove);
    remove();
  }
}

/** Compiles and imports the operator that an `<operator>` argument names. Nothing is written beside it. */
export async function loadOperator(path: string): Promise<Operator> {
  const entry = locateOperator(path);
  return withScratch(async (folder) => {
    const bundle = join(folder, "operator.mjs");
    await compile(entry, bundle);
    return evaluate(bundle, entry);
  });
}
