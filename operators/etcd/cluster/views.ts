import { conditionOf } from "setpoint";
import type { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { bytesOf, podState, resultOfTask } from "setpoint/stateful";
import type { ClaimView, PodView, SeedResult } from "../decide/state.ts";
import { ROLE_LABEL } from "../names.ts";
import { launchOf } from "./member-pod.ts";

/** A kubelet that can grow a mounted file system does so well within this. */
const TIME_TO_RESIZE = 5 * 60_000;

export function viewOfPod(pod: Pod): PodView {
  const launch = launchOf(pod);
  return {
    ...podState(pod, causeIn),
    launch,
    inService: pod.metadata?.labels?.[ROLE_LABEL] === "voter",
    seeded: launch?.mode === "seed" ? (resultOfTask(pod) as SeedResult | undefined) : undefined,
  };
}

/** etcd logs JSON once it has read its flags, and before that a line of text and then its usage. */
function causeIn(lines: readonly string[]): string | undefined {
  const fatal = lines.findLast((line) => /"level":"(fatal|panic)"/.test(line)) ?? lines.at(-1);
  const fields = ["msg", "error"].flatMap(
    (key) => new RegExp(`"${key}":"((?:[^"\\\\]|\\\\.)*)"`).exec(fatal ?? "")?.[1] ?? [],
  );
  return (
    fields.join(": ") ||
    (lines.find((line) => /^(flag provided|invalid \w*\s?value|panic:)/.test(line)) ?? lines.at(-1))
  );
}

export function viewOfClaim(
  { metadata, status }: PersistentVolumeClaim,
  pod: Pod | undefined,
  now: number,
): ClaimView | undefined {
  if (status?.phase === "Lost") return undefined;
  const pending = conditionOf({ status }, "FileSystemResizePending");
  const since = Date.parse(pending?.lastTransitionTime ?? "");
  return {
    capacity: bytesOf(status?.capacity?.storage ?? 0),
    deleting: metadata?.deletionTimestamp !== undefined,
    needsRemount: now - since > TIME_TO_RESIZE && Date.parse(pod?.metadata?.creationTimestamp ?? "") < since,
  };
}
