import type { ContainerStatus, Pod } from "../kinds/index.ts";

/** What matters about a Pod, going by its first container. */
export interface PodState {
  readonly node: string | undefined;
  readonly ready: boolean;
  /** It runs, and has passed its startup probe. */
  readonly started: boolean;
  readonly terminating: boolean;
  /** It will never run again, as after an eviction. */
  readonly failed: boolean;
  readonly restarts: number;
  /** The kubelet is holding back its next start, for up to five minutes. */
  readonly backingOff: boolean;
  /** How it last ended. Unless the program wrote a message, that is the end of its log. */
  readonly lastExit?: { readonly code: number; readonly reason: string; readonly message: string };
  /** Why it or another container is not running, in one line, if anything is wrong. */
  readonly problem: string | undefined;
}

const HARMLESS = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff"];
const LONGEST = 400;

/** Reads a Pod's status. `explain` picks, from the end of a log, the line that says what went wrong. */
export function podState(
  { metadata, spec, status }: Pod,
  explain: (lines: readonly string[]) => string | undefined = (lines) => lines.at(-1),
): PodState {
  // The kubelet sorts these by name.
  const statuses = status?.containerStatuses ?? [];
  const main = statuses.find(({ name }) => name === spec?.containers[0]?.name) ?? statuses[0];
  const exit = main?.state?.terminated ?? main?.lastState?.terminated;
  const condition = (type: string): { status: string; message?: string } | undefined =>
    status?.conditions?.find((each) => each.type === type);
  const problemOf = ({ state, lastState, started }: ContainerStatus): string | undefined => {
    const { reason, message = "" } = state?.waiting ?? {};
    if (reason && !HARMLESS.includes(reason)) return `${reason}: ${message}`;
    const ended = state?.terminated ?? lastState?.terminated;
    if (!ended?.exitCode || (started && spec?.restartPolicy !== "OnFailure")) return undefined;
    const lines = ended.message?.split("\n").filter((line) => line.trim()) ?? [];
    const killed = ended.exitCode > 128 || ended.reason === "OOMKilled";
    return (!killed && explain(lines)) || `it ended with code ${ended.exitCode} (${ended.reason})`;
  };
  const problems = [
    status?.phase === "Failed" ? (status.message ?? status.reason) : undefined,
    condition("PodScheduled")?.status === "False" ? condition("PodScheduled")?.message : undefined,
    ...[...(status?.initContainerStatuses ?? []), ...(main ? [main] : []), ...statuses].map(problemOf),
  ];
  return {
    node: spec?.nodeName,
    ready: condition("Ready")?.status === "True",
    started: main?.started ?? false,
    terminating: metadata?.deletionTimestamp !== undefined,
    failed: status?.phase === "Failed",
    restarts: main?.restartCount ?? 0,
    backingOff: main?.state?.waiting?.reason === "CrashLoopBackOff",
    lastExit: exit && { code: exit.exitCode, reason: exit.reason ?? "", message: exit.message ?? "" },
    problem: problems.find(Boolean)?.replace(/\s+/g, " ").slice(0, LONGEST),
  };
}
