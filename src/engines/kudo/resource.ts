// The custom resource of a package: its parameters, a request for a plan, and the progress of plans.
import * as z from "zod";
import type { EngineResourceOptions } from "../files/index.ts";
import type { Package } from "./package/package.ts";
import type { Parameter } from "./package/parameters.ts";
import { CAUSES, STATES } from "./plans/run.ts";
import { CLEANUP } from "./plans/schedule.ts";

const state = z.string().describe(`One of ${STATES.join(", ")}`);
const step = z.object({ name: z.string(), state, message: z.string().optional() });

export const STATUS = z.object({
  operatorVersion: z.string().describe("The version of the package that was last installed in full"),
  lastPlan: z
    .object({
      name: z.string(),
      id: z.string().describe("Names this run, for cancelling it"),
      cause: z.string().describe(`One of ${CAUSES.join(", ")}`),
      state,
      startedAt: z.string(),
      finishedAt: z.string().optional(),
      phases: z.array(z.object({ name: z.string(), state, steps: z.array(step) })),
    })
    .describe("The plan that is running, or else the one that ran last"),
});

function isScalar({ type }: Parameter): boolean {
  return type !== "array" && type !== "map";
}

function schemaOf(parameter: Parameter): object {
  const { type, description, immutable } = parameter;
  const fixed = { rule: "self == oldSelf", message: "is immutable" };
  return {
    type: type === "map" ? "object" : type,
    description,
    default: parameter.default,
    enum: parameter.enum,
    // CEL has no type for values of any shape, so the controller alone guards lists and mappings.
    ...(immutable && isScalar(parameter) && { "x-kubernetes-validations": [fixed] }),
  };
}

export function resourceOptions(pack: Package): Omit<EngineResourceOptions, "group" | "version" | "kind"> {
  const required = pack.parameters.filter((each) => each.required).map(({ name }) => name);
  const parameters = {
    type: "object",
    description: `The parameters of ${pack.name}`,
    properties: Object.fromEntries(pack.parameters.map((each) => [each.name, schemaOf(each)])),
    additionalProperties: false,
    ...(required.length > 0 ? { required } : { default: {} }),
  };
  const run = {
    type: "object",
    description: "Runs a plan once, and again whenever this changes",
    properties: {
      plan: { type: "string", enum: [...pack.plans.keys()].filter((name) => name !== CLEANUP) },
      id: { type: "string", maxLength: 253, description: "Any text. Change it to run the same plan again" },
    },
    required: ["plan"],
    additionalProperties: false,
  };
  return {
    description: pack.description,
    defaults: true,
    spec: {
      type: "object",
      properties: { parameters, run },
      required: required.length > 0 ? ["parameters"] : [],
      additionalProperties: false,
    },
    status: STATUS,
    columns: [
      { name: "Plan", jsonPath: ".status.lastPlan.name" },
      { name: "State", jsonPath: ".status.lastPlan.state" },
    ],
  };
}
