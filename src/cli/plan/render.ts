import { titleOf, type Write } from "../../runtime/record.ts";
import { diffLines, resultOf, targetOf } from "../format.ts";
import type { CrdPlan } from "./crds.ts";
import { changesAnything, fellShort, type ObjectPlan, type Plan } from "./plan.ts";

const VERBS: Readonly<Record<Write["action"], string>> = {
  created: "create",
  updated: "update",
  repaired: "repair",
  deleted: "delete",
  pruned: "prune",
  status: "status",
  finalizer: "finalizer",
  sent: "send",
};
const CRD_FIELDS_SHOWN = 20;

export function planLines(plan: Plan): string[] {
  const busy = plan.objects.filter((each) => each.writes.length + each.effects.length > 0 || fellShort(each));
  const blocks = [...plan.crds.map(crdLines), ...busy.map(objectLines)].filter((block) => block.length > 0);
  return [...blocks.flatMap((block) => [...block, ""]), summary(plan)];
}

function crdLines({ name, version, state, readAs, diff, refusal }: CrdPlan): string[] {
  if (state === "same" && !refusal) return [];
  const verdict = {
    same: "is as this version has it.",
    differs:
      "differs from this version's. The plan was made with the cluster's, which may drop or refuse new fields.",
    missing: "is not in the cluster, so it has no objects yet.",
    unserved: readAs
      ? `does not serve ${version} yet, so its objects were read as ${readAs}, and converted. New status fields are not shown.`
      : `does not serve ${version} yet, so its objects are not in this plan. Install this version's CRD first.`,
    unknown: "could not be compared with this version's, since you may not read CRDs.",
  }[state];
  const shown = diffLines({
    diff: diff.slice(0, CRD_FIELDS_SHOWN),
    truncated: diff.length > CRD_FIELDS_SHOWN,
  });
  const refused = refusal ? [`The server would refuse this version's: ${refusal}`] : [];
  return [`CRD ${name} ${verdict}`, ...[...shown, ...refused].map((line) => `  ${line}`)];
}

function objectLines(plan: ObjectPlan): string[] {
  const { object, controller, writes, effects, incomplete, result } = plan;
  const row = (label: string, text: string): string => `  ${label.padEnd(10)}${text}`;
  return [
    `${titleOf(object)}${controller === object.kind.toLowerCase() ? "" : ` (controller ${controller})`}`,
    ...writes.flatMap((write) => [
      row(
        VERBS[write.action],
        `${targetOf(object, write)}${write.unchecked ? " (not checked by the server)" : ""}`,
      ),
      ...(write.diff?.length === 0 && write.action !== "created"
        ? ["(no field would differ)"]
        : diffLines(write)
      ).map((line) => row("", `  ${line}`)),
    ]),
    ...effects.map(({ description }) => row("effect", `${description} (not run)`)),
    ...(incomplete && result !== "failed"
      ? [row("warning", "A write was refused, and the reconcile carried on.")]
      : []),
    row("ends", resultOf(plan)),
  ];
}

function counted(count: number, one: string, many: string = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

function summary(plan: Plan): string {
  const { objects } = plan;
  const short = objects.filter(fellShort).length;
  const failures =
    short > 0 ? ` ${counted(short, "reconcile")} did not finish, so a real run may do more.` : "";
  const scope = `${counted(objects.length, "object")} of ${plan.operator}`;
  if (!changesAnything(plan)) return `No changes for ${scope}.${failures}`;
  const writes = objects.flatMap((each) => each.writes);
  const tally = (...actions: Write["action"][]): number =>
    writes.filter(({ action }) => actions.includes(action)).length;
  const parts = [
    `${tally("created")} to create`,
    `${tally("updated", "repaired", "finalizer", "sent")} to update`,
    `${tally("deleted", "pruned")} to delete`,
    counted(tally("status"), "status change"),
    counted(objects.flatMap(({ effects }) => effects).length, "effect"),
  ];
  return `Plan for ${scope}: ${parts.join(", ")}. Nothing was changed.${failures}`;
}
