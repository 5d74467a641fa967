import { createReadStream } from "node:fs";
import { auditObjects, failing } from "../../audit/findings.ts";
import { sarifOf } from "../../audit/output/sarif.ts";
import { tableOf } from "../../audit/output/table.ts";
import { SEVERITIES } from "../../audit/rules/catalog.ts";
import { unusedWaivers, type Waiver, waiverProblem, waiversIn } from "../../audit/waivers.ts";
import { bytesOf } from "../../wire/input.ts";
import { readYaml } from "../../wire/yaml.ts";
import { oneOf } from "../flags.ts";
import { outputOf, printData } from "../output.ts";
import { ownPackage } from "../package.ts";
import { print, say, UsageError } from "../terminal.ts";
import { type LogFlags, printSmallestRbac } from "./audit-log.ts";
import { earlierTarget, namesCluster, readTarget, refuseFlags, type TargetFlags } from "./audit-target.ts";

export interface AuditFlags extends TargetFlags, LogFlags {
  readonly checkAgainst?: string;
  readonly filename?: string;
  readonly waive?: readonly string[];
  readonly waivers?: string;
  readonly failOn?: string;
}

export async function audit(argument: string | undefined, flags: AuditFlags): Promise<void> {
  if (argument !== undefined && flags.filename !== undefined)
    throw new UsageError("Give the target once, with --filename or without.");
  const path = argument ?? flags.filename;
  const inputs = [
    path,
    flags.checkAgainst,
    flags.waivers,
    ...(flags.serverLog ?? []),
    ...(flags.values ?? []),
  ];
  if (flags.checkAgainst !== undefined && flags.values?.includes("-"))
    throw new UsageError(
      '--values cannot be "-" with --check-against, which reads them twice: put them in a file.',
    );
  if (inputs.includes("")) throw new UsageError("A path is empty: name a file or a folder.");
  if (inputs.filter((input) => input === "-").length > 1)
    throw new UsageError('Only one input can be "-": put the others in files.');
  if (flags.serverLog) {
    refuseFlags(flags, ["checkAgainst", "waive", "waivers", "failOn"], "does not go with --server-log");
    const target = path !== undefined || namesCluster(flags) ? await readTarget(path, flags) : undefined;
    return printSmallestRbac(target, flags);
  }
  refuseFlags(flags, ["user", "resourceNames"], "needs --server-log");
  const format = outputOf(flags, "sarif");
  const threshold = oneOf("--fail-on", flags.failOn ?? "high", [...SEVERITIES, "never"]);
  const given = (flags.waive ?? []).map(waiverOf);

  const target = await readTarget(path, flags);
  const waivers = [...(await waiversInFile(flags.waivers ?? target.waiversFile)), ...given];
  const since =
    flags.checkAgainst === undefined ? undefined : await earlierTarget(flags.checkAgainst, target, flags);
  say(...target.notes);
  const findings = auditObjects(target.objects, { ...target, since: since?.objects, waivers });
  for (const { rule } of unusedWaivers(findings, waivers))
    say(`warning: A waiver of ${rule} covers no finding.`);
  if (format === "text") tableOf(findings).forEach(print);
  else if (format === "sarif") printData("json", sarifOf(findings, ownPackage().version, process.cwd()));
  else printData(format, { findings });
  if (threshold !== "never" && failing(findings, threshold).length > 0) process.exitCode = 1;
}

function waiverOf(given: string): Waiver {
  const [rule = "", ...reason] = given.split("=");
  const waiver = { rule, reason: reason.join("=").trim() };
  if (!waiver.reason) throw new UsageError(`--waive needs a reason: write --waive "${rule}=why it is safe".`);
  const problem = waiverProblem(waiver);
  if (problem) throw new UsageError(`--waive ${problem}.`);
  return waiver;
}

async function waiversInFile(file: string | undefined): Promise<Waiver[]> {
  if (file === undefined) return [];
  return waiversIn(
    readYaml(await bytesOf(file === "-" ? process.stdin : createReadStream(file), file), file),
    file,
  );
}
