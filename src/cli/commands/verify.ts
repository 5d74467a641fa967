import { accessSync, constants, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { CannotVerifyError } from "../../testing/verify/names.ts";
import type { VerifyOptions } from "../../testing/verify/options.ts";
import { stepFilesIn } from "../../testing/verify/scenario.ts";
import { commandSubject } from "../../testing/verify/subject/command.ts";
import { nativeSubject } from "../../testing/verify/subject/native.ts";
import type { Subject } from "../../testing/verify/subject/subject.ts";
import { verifySubject } from "../../testing/verify/verify.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { shellWord } from "../../wire/text.ts";
import { durationOf, listOf } from "../flags.ts";
import { compile, endCompiler } from "../load/compile.ts";
import { evaluate } from "../load/evaluate.ts";
import { withScratch } from "../load/load.ts";
import { locateOperator, statOf } from "../load/locate.ts";
import { outputOf, printData } from "../output.ts";
import { print, say, UsageError } from "../terminal.ts";
import { configIn, loadConfig, waiversOf } from "../verify/config.ts";
import { junitOf } from "../verify/junit.ts";
import { Progress } from "../verify/progress.ts";
import { reportLines } from "../verify/text.ts";
import { threadLauncher } from "../verify/threads.ts";

export interface VerifyFlags {
  readonly command?: string;
  readonly manifests?: string;
  readonly scenario?: string;
  readonly config?: string;
  readonly waive?: readonly string[];
  readonly seed?: string;
  readonly only?: readonly string[];
  readonly budget?: string;
  readonly patience?: string;
  readonly parallel?: string;
  readonly nodes?: string | true;
  readonly image?: readonly string[];
  readonly kubeconfig?: string;
  readonly output?: string;
  readonly junit?: string;
}

/** The flags that a replay needs too. */
const REPEATED = [
  "command",
  "manifests",
  "scenario",
  "config",
  "waive",
  "patience",
  "parallel",
  "nodes",
  "image",
  "kubeconfig",
] as const;

export async function verify(path: string | undefined, flags: VerifyFlags): Promise<void> {
  const output = outputOf(flags, "junit");
  if (flags.junit !== undefined) checkWritable(flags.junit);
  const progress = new Progress();
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => interrupted.abort(new SetpointError("Interrupted: nothing was verified.")));

  const report = await withScratch(async (scratch) => {
    const { subject, options } = await load(path, flags, scratch).catch((error: unknown) => {
      throw new UsageError(messageOf(error));
    });
    await endCompiler();
    const hooks = { signal: interrupted.signal, progress: progress.say, onTrial: progress.count };
    return verifySubject(subject, { ...options, ...hooks }, (seed, trial) =>
      replayOf(path, flags, seed, trial),
    );
  })
    .finally(() => progress.clear())
    .catch((error: unknown) => {
      // Exit 1 would pass for a finding.
      if (!(error instanceof CannotVerifyError)) throw new UsageError(messageOf(error));
      // The operator's last words keep their lines.
      const [cause, ...log] = error.message.split("\n");
      if (log.length > 0) say("Its last output:", ...log);
      throw new UsageError(cause);
    });

  if (output === "text") reportLines(report).forEach(print);
  else if (output === "junit") process.stdout.write(junitOf(report));
  else printData(output, report);
  if (flags.junit !== undefined) writeFileSync(flags.junit, junitOf(report));
  if (report.findings.length > 0) process.exitCode = 1;
}

/** Checked first, or minutes of work would be lost to a mistyped path. */
function checkWritable(file: string): void {
  try {
    if (!file || statOf(file)?.isDirectory()) throw new Error("it is a folder");
    accessSync(statOf(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UsageError(
      `Cannot write ${file} (${messageOf(error)}): give --junit a file in a folder that exists.`,
    );
  }
}

async function load(
  path: string | undefined,
  flags: VerifyFlags,
  scratch: string,
): Promise<{ subject: Subject; options: VerifyOptions }> {
  const { command, manifests, scenario, budget, patience, kubeconfig } = flags;
  if (command !== undefined && path !== undefined)
    throw new UsageError("Both an operator and --command are given: choose one.");
  if ((command === undefined) !== (manifests === undefined))
    throw new UsageError(
      "--command and --manifests go together: give the program, and a file with its CRDs.",
    );
  const empty = (["scenario", "config", "kubeconfig"] as const).find((flag) => flags[flag] === "");
  if (empty) throw new UsageError(`--${empty} is empty: give a path, or leave it out.`);
  const waived = waiversOf(flags.waive ?? []);
  const { subject, folders } =
    command !== undefined && manifests !== undefined
      ? { subject: commandSubject({ command, manifests }), folders: [] }
      : await loadNative(path ?? ".", scratch);
  const configFile = flags.config ?? folders.map(configIn).find(Boolean);
  const config = configFile ? await loadConfig(resolve(configFile), scratch) : {};
  const samples = folders
    .map((folder) => join(folder, "samples"))
    .find((folder) => statOf(folder)?.isDirectory() && stepFilesIn(folder).length > 0);
  const options: VerifyOptions = {
    ...(scenario ? { scenario } : { samples }),
    invariants: config.invariants,
    waive: flags.waive ? { ...config.waive, ...waived } : config.waive,
    seed: numberOf(flags.seed),
    only: flags.only && listOf(flags.only),
    budget: budget === undefined ? undefined : durationOf("--budget", budget),
    patience: patience === undefined ? undefined : durationOf("--patience", patience),
    parallel: numberOf(flags.parallel),
    nodes: flags.nodes === true ? 1 : numberOf(flags.nodes),
    images: flags.image,
    kubeconfig,
  };
  return { subject, options };
}

/** `folders` are where its samples and its configuration may be. */
async function loadNative(path: string, scratch: string): Promise<{ subject: Subject; folders: string[] }> {
  const [entry, bundle] = [locateOperator(path), join(scratch, "operator.mjs")];
  await compile(entry, bundle);
  const subject = nativeSubject(await evaluate(bundle, entry), async (config, webhooks) =>
    threadLauncher({ bundle, config, webhooks }),
  );
  const folder = dirname(entry);
  return { subject, folders: basename(folder) === "src" ? [folder, dirname(folder)] : [folder] };
}

function numberOf(text: string | undefined): number | undefined {
  return text === undefined ? undefined : /^\d+$/.test(text) ? Number(text) : Number.NaN;
}

function replayOf(path: string | undefined, flags: VerifyFlags, seed: number, trial: string): string {
  const given = REPEATED.flatMap((flag) =>
    [flags[flag] ?? []].flat().flatMap((value) => [`--${flag}`, value === true ? "1" : value]),
  );
  const words = [
    "setpoint",
    "verify",
    ...(path === undefined ? [] : [path]),
    ...given,
    "--seed",
    String(seed),
    "--only",
    trial,
  ];
  return words.map(shellWord).join(" ");
}
