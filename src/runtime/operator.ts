import { type Kind, resourceName } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import { isDnsLabel } from "../wire/names.ts";
import type { Controller } from "./controller.ts";

export interface OperatorOptions {
  /** Names the Deployment and its RBAC, and marks every child, so it must not change. */
  readonly name: string;
  readonly controllers: readonly Controller[];
}

/** An operator's declaration. It holds no state, so it can be started any number of times. */
export interface Operator {
  readonly [Symbol.toStringTag]: "SetpointOperator";
  readonly name: string;
  readonly controllers: readonly Controller[];
}

/** Gathers controllers into an operator. Export it as the file's default. */
export function operator(options: OperatorOptions): Operator {
  const problem = problemOf(options);
  if (problem)
    throw new SetpointError(`The operator ${JSON.stringify(options.name)} is invalid: ${problem}.`);
  return Object.freeze({ [Symbol.toStringTag]: "SetpointOperator" as const, ...options });
}

function problemOf({ name, controllers }: OperatorOptions): string | undefined {
  if (!isDnsLabel(name)) return "its name must be at most 63 lower-case letters, digits and dashes";
  if (!Array.isArray(controllers) || controllers.some((each) => typeof each?.reconcile !== "function")) {
    return '"controllers" must list results of controller()';
  }
  const names = new Set<string>();
  const reporting = new Set<string>();
  for (const each of controllers as readonly Controller[]) {
    if (names.has(each.name)) return `two controllers are named "${each.name}"; give one another name`;
    names.add(each.name);
    if (each.status !== "standard" || each.selector.length > 0) continue;
    if (reporting.has(resourceName(each.kind))) {
      return `two controllers would fight over the status of ${each.kind.kind}; set status: "fields" on one`;
    }
    reporting.add(resourceName(each.kind));
  }
  return undefined;
}

export function isOperator(value: unknown): value is Operator {
  return (value as Partial<Operator> | undefined)?.[Symbol.toStringTag] === "SetpointOperator";
}

/** The kinds made by `resource()` that the operator uses: those whose CRDs it ships. */
export function definedKinds({ controllers }: Operator): Kind[] {
  const used = controllers.flatMap((each) => [
    each.kind,
    ...each.owns,
    ...each.reads,
    ...each.writes,
    ...each.deletes,
  ]);
  return [
    ...new Map(used.filter((kind) => kind.definition).map((kind) => [resourceName(kind), kind])).values(),
  ];
}
