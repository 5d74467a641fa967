import { isEngineFile } from "../../engines/files/locate.ts";
import { ruleProblemsOf } from "../../packaging/cel/check.ts";
import { breakingChanges, type Finding, rollbackWarnings } from "../../packaging/compatibility/compare.ts";
import { checkedCrd } from "../../packaging/compatibility/read.ts";
import { manifestsOf } from "../../packaging/manifests.ts";
import type { Operator } from "../../runtime/operator.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { SetpointError } from "../../wire/errors.ts";
import { crdsInFiles } from "../import/from-files.ts";
import { loadOperator } from "../load/load.ts";
import { isEngineAt, locateOperator, statOf } from "../load/locate.ts";
import { type printerFor } from "../output.ts";
import { say } from "../terminal.ts";

function crdsIn(operator: Operator): AnyCrd[] {
  return manifestsOf(operator, { only: ["crds"] }) as unknown as AnyCrd[];
}

export function lineOf({ crd, version, path, message }: Omit<Finding, "code">): string {
  return `${[crd, version, path].filter(Boolean).join(" ")}: ${message}.`;
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Fails, naming each, if the server would refuse any of the operator's CEL rules. */
export function requireValidRules(operator: Operator): void {
  const problems = ruleProblemsOf(crdsIn(operator));
  if (problems.length === 0) return;
  say(...problems.map(lineOf));
  throw new SetpointError(
    `The API server would refuse the CRDs for ${counted(problems.length, "problem")} with CEL rules: mend the above, or pass --skip-rule-check if yours is newer than 1.34 and accepts them.`,
  );
}

function isOperatorAt(path: string): boolean {
  if (isEngineAt(path)) return true;
  if (!statOf(path)?.isDirectory()) return /\.[cm]?[jt]s$/.test(path);
  try {
    return !isEngineFile(locateOperator(path));
  } catch {
    return false;
  }
}

async function releaseAt(path: string): Promise<AnyCrd[]> {
  if (path !== "-" && !statOf(path))
    throw new SetpointError(
      `${path} does not exist: give the last release's manifests, or its operator's file.`,
    );
  if (path !== "-" && isOperatorAt(path)) return crdsIn(await loadOperator(path));
  return (await crdsInFiles([path])).map(({ crd, source }) => checkedCrd(crd, source));
}

/** Prints what the operator's CRDs would break of an earlier release's, and fails if there is any. */
export async function checkAgainst(
  operator: Operator,
  path: string,
  show: ReturnType<typeof printerFor>,
): Promise<void> {
  const [olds, nexts] = [await releaseAt(path), crdsIn(operator)];
  // A folder may hold one CRD twice, alone and among the manifests.
  const findings = [...new Map(breakingChanges(olds, nexts).map((each) => [lineOf(each), each])).values()];
  show({ findings }, () => findings.map(lineOf));
  say(...rollbackWarnings(olds, nexts).map((warning) => `warning: ${warning}`));
  if (findings.length === 0)
    return say(`No change breaks the ${counted(olds.length, "CRD")} of the old release.`);
  throw new SetpointError(
    `${counted(findings.length, "change")} would break stored objects or clients: undo each, or make it in a new version of the resource.`,
  );
}
