import { SetpointError } from "../../wire/errors.ts";

/** What is checked, by the name under which it is reported and waived. */
export const CHECKS = {
  "end-state": "the end state equals the clean run's",
  history: "A then B ends as B alone does",
  "writes-stop": "writes stop",
  "quiet-restart": "a restart writes nothing",
  leak: "nothing is left after deletion",
  stuck: "deletion finishes",
  volumes: "no volume claim is deleted that the clean run kept",
  survives: "the process survives",
  forbidden: "no request is forbidden",
} as const;

/** The families of trials. Each trial's id starts with one. */
export const FAMILIES = [
  "crash",
  "lost-reply",
  "refuse-409",
  "refuse-429",
  "refuse-500",
  "delay",
  "stale",
  "unseen",
  "relist",
  "recreate",
  "delete-child",
  "edit-child",
  "delete-parent",
  "restart",
  "change",
] as const;

export type Family = (typeof FAMILIES)[number];

/** Nothing could be verified: the call is wrong, the operator will not start, or the scenario is rejected. */
export class CannotVerifyError extends SetpointError {
  override name = "CannotVerifyError";
}
