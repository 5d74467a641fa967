import type { Plan } from "../../lifecycle/install/plan/plan.ts";
import type { Site } from "../../lifecycle/install/record/record.ts";
import { SetpointError } from "../../wire/errors.ts";
import { outputOf, printData } from "../output.ts";
import { print, say } from "../terminal.ts";
import type { ChangeFlags } from "./flags.ts";

/** Plans that go ahead together, under one id. The last is for the package that was asked for. */
export interface Bill {
  readonly id: string;
  readonly plans: readonly (Plan & Site)[];
}

function planLines(plan: Plan & Site): string[] {
  const { action, from, to, targets, namespace } = plan;
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [`${title}:`, ...lines.map((line) => `  ${line}`)] : [];
  const versions = from === undefined || from === to ? to : `${from} to ${to}`;
  return [
    `Plan: ${action} ${plan.package} ${versions} in ${namespace}, watching ${targets.join(", ") || "all namespaces"}, from ${plan.source}`,
    ...section("Objects", plan.objects),
    ...section(
      "CRD changes",
      plan.crdChanges.map(({ verdict, id, crd, message }) => `${verdict} ${id}: ${crd} ${message}`),
    ),
    ...section("New permissions", plan.newPermissions),
    ...section("Warnings", plan.warnings),
    ...section(
      "Blocked",
      plan.blockers.map(({ message }) => message),
    ),
  ];
}

/** Shows the plans, and throws unless they may go ahead. On a dry run they are the result. */
export function review({ id, plans }: Bill, needsApproval: boolean, flags: ChangeFlags): void {
  const lines = plans.flatMap(planLines);
  const output = outputOf(flags);
  if (output !== "text") printData(output, { id, needsApproval, plans });
  else if (flags.dryRun)
    for (const line of [...lines, ...(needsApproval ? [`To approve it: --approve ${id}`] : [])]) print(line);
  else say(...lines);
  const [blocker, ...more] = plans.flatMap(({ blockers }) => blockers);
  if (blocker)
    throw new SetpointError(
      `${blocker.message}${more.length > 0 ? ` The plan lists ${more.length} more.` : ""}`,
    );
  const mayGo = flags.approve === undefined ? !needsApproval || flags.yes : flags.approve === id;
  if (mayGo || flags.dryRun) return;
  const cause =
    flags.approve === undefined ? "The plan needs approval" : `This is not the plan ${flags.approve}`;
  throw new SetpointError(`${cause}: read it above, and run this again with --approve ${id}.`);
}
