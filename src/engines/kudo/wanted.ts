// What an instance asks for.
import { ReconcileError } from "../../runtime/outcome.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { isRecord } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";
import type { Instance } from "./model.ts";
import type { Package } from "./package/package.ts";
import { type Parameter, templateValue } from "./package/parameters.ts";
import { CLEANUP, type Schedule, settledOf, type Wanted } from "./plans/schedule.ts";
import { fieldAt } from "./render/manifests.ts";

function givenValue({ spec }: Instance, parameter: Parameter): unknown {
  const given = spec?.parameters;
  const value = isRecord(given) && Object.hasOwn(given, parameter.name) ? given[parameter.name] : undefined;
  return value ?? parameter.default;
}

function hashOf(instance: Instance, parameter: Parameter): string {
  const value = templateValue(parameter, givenValue(instance, parameter));
  return digest(stringifyJson(plainJson(value, parameter.name)), 16);
}

export function wantedOf(pack: Package, instance: Instance): Wanted {
  const [plan, id] = ["plan", "id"].map((key) => fieldAt(instance.spec, "run", key));
  const known = typeof plan === "string" && plan !== CLEANUP && pack.plans.has(plan);
  return {
    version: `${pack.operatorVersion}/${pack.appVersion ?? ""}`,
    plans: new Map([...pack.plans].map(([name, { hash, uses }]) => [name, { hash, uses }])),
    parameters: pack.parameters.map((each) => ({
      name: each.name,
      trigger: each.trigger,
      hash: hashOf(instance, each),
    })),
    request: known ? { plan, token: stringifyJson([plan, id ?? ""]) } : undefined,
    deleting: instance.metadata.deletionTimestamp !== undefined,
  };
}

function holdsBigInteger(value: unknown): boolean {
  return typeof value === "object"
    ? Object.values(value ?? {}).some(holdsBigInteger)
    : typeof value === "bigint";
}

/** The parameters as templates see them. It checks what the CRD cannot, or did not when the instance was stored. */
export function valuesOf(
  pack: Package,
  instance: Instance,
  schedule: Schedule<unknown>,
): Record<string, unknown> {
  const entries = pack.parameters.map((parameter) => {
    const { name, required, immutable } = parameter;
    const refuse = (problem: string): never => {
      throw new ReconcileError("InvalidParameter", `spec.parameters.${name} ${problem}.`);
    };
    const value = givenValue(instance, parameter);
    const hash = hashOf(instance, parameter);
    if (required && value === undefined) refuse("is required: set it");
    if (immutable && (settledOf(schedule, name) || hash) !== hash) refuse("is immutable: change it back");
    const seen = templateValue(parameter, value);
    if (holdsBigInteger(seen))
      refuse("holds an integer above 2^53, which a template would round: put it in quotes");
    return [name, seen];
  });
  return Object.fromEntries(entries);
}
