import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { VerifyOptions } from "../../testing/verify/options.ts";
import { messageOf } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { compile } from "../load/compile.ts";
import { statOf } from "../load/locate.ts";
import { UsageError } from "../terminal.ts";

export type Config = Pick<VerifyOptions, "invariants" | "waive">;

const SHAPE = 'end it with "export default { invariants, waive }"';

/** The configuration file in a folder, if there is one. */
export function configIn(folder: string): string | undefined {
  return ["ts", "mts", "js", "mjs"]
    .map((ending) => join(folder, `verify.config.${ending}`))
    .find((file) => statOf(file));
}

export async function loadConfig(file: string, scratch: string): Promise<Config> {
  if (!statOf(file)?.isFile())
    throw new UsageError(`${file} is not a file: give a TypeScript or JavaScript one.`);
  const bundle = join(scratch, "config.mjs");
  await compile(file, bundle);
  const { default: config } = (await import(pathToFileURL(bundle).href).catch((error: unknown) => {
    throw new UsageError(`${file} failed to load: ${messageOf(error)}`);
  })) as { default?: unknown };
  if (!isRecord(config)) throw new UsageError(`${file} exports no configuration: ${SHAPE}.`);
  const stray = Object.keys(config).find((key) => key !== "invariants" && key !== "waive");
  if (stray) throw new UsageError(`${file} has no setting "${stray}": ${SHAPE}.`);
  return config;
}

/** The values of --waive, each "name=reason". */
export function waiversOf(values: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    values.map((value) => {
      const [name = "", ...reason] = value.split("=");
      if (reason.join("").trim()) return [name, reason.join("=")];
      throw new UsageError(`--waive ${name} needs a reason: write --waive '${name}=why it does not apply'.`);
    }),
  );
}
