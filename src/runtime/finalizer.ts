import { labelValue } from "../wire/names.ts";
import type { Controller } from "./controller.ts";
import type { Operator } from "./operator.ts";

/** It is stored in users' clusters: see docs/stored-formats.md. */
export function finalizerOf(operator: Operator, controller: Controller): string {
  return controller.finalizer ?? `setpoint.dev/${labelValue(`${operator.name}.${controller.name}`)}`;
}
