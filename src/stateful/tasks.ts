import { writeFileSync } from "node:fs";
import { environment } from "../client/environment.ts";
import type { Pod, PodSpec } from "../kinds/index.ts";
import { messageOf } from "../wire/errors.ts";
import { literal } from "./pod-spec.ts";
import { podState } from "./pod-state.ts";

const INPUT = "SETPOINT_TASK";
const OUTPUT = "/dev/termination-log";
/** The kubelet keeps 4 KiB of a container's last words. */
const LONGEST_ERROR = 1000;
const TIME_TO_START = 5 * 60_000;

/** Makes a Pod a task: its first container is given `input`, and is run again until it succeeds. */
export function asTask(spec: PodSpec, input: unknown): PodSpec {
  const variable = { name: INPUT, value: literal(JSON.stringify(input)) };
  return {
    ...spec,
    restartPolicy: "OnFailure",
    containers: spec.containers.map((each, at) =>
      at > 0 ? each : { ...each, env: [...(each.env ?? []), variable] },
    ),
  };
}

/** What the task's script returned, once its Pod has succeeded. */
export function resultOfTask({ status }: Pod): unknown {
  const { exitCode, message } = status?.containerStatuses?.[0]?.state?.terminated ?? {};
  return exitCode === 0 && message ? JSON.parse(message) : undefined;
}

/** Why a task is not getting on. A volume that cannot be mounted shows only in Events, so a late start counts too. */
export function problemOfTask(pod: Pod, now: number = Date.now()): string | undefined {
  const { problem, started } = podState(pod);
  const hasRun = started || pod.status?.phase === "Succeeded";
  const isLate = !hasRun && now - Date.parse(pod.metadata?.creationTimestamp ?? "") > TIME_TO_START;
  return problem ?? (isLate ? `The Pod ${pod.metadata?.name} has not started: see its Events.` : undefined);
}

/** The whole of a task's script. The result, of up to 4 KiB as JSON, or the error goes to the Pod's status. */
export async function performTask(work: (input: unknown) => Promise<object>): Promise<never> {
  // A container's first process ignores the signals that it does not handle.
  process.once("SIGTERM", () => process.exit(143));
  try {
    writeFileSync(OUTPUT, JSON.stringify(await work(JSON.parse(environment()[INPUT] ?? "null"))));
  } catch (error) {
    console.error(error);
    writeFileSync(OUTPUT, messageOf(error).replace(/\s+/g, " ").slice(0, LONGEST_ERROR));
    process.exit(1);
  }
  process.exit(0);
}
