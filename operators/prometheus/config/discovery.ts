// Which Services or Pods a monitor means.
import type { LabelSelector, MonitorSpec } from "../kinds/monitor-specs.ts";
import { quote, refuse } from "./refusal.ts";
import { exactly } from "./regex.ts";
import type { Relabel } from "./relabel.ts";
import { TRUST, type Translation } from "./translation.ts";

export type Role = "pod" | "endpoints" | "endpointslice";
export type Namespaces = readonly string[] | "all";
type Clause = NonNullable<LabelSelector["matchExpressions"]>[number];

const NAMESPACE = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;
const WORD = "[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?";
const KEY = new RegExp(
  `^(?:(?=.{1,253}/)[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?${WORD}$`,
);
const VALUE = new RegExp(`^(?:${WORD})?$`);
const MOST_CLAUSES = 100;

export function namespacesOf({ namespaceSelector = {} }: MonitorSpec, work: Translation): Namespaces {
  const { namespace, confined } = work.policy;
  const at = "spec.namespaceSelector";
  const { any, matchNames = [] } = namespaceSelector;
  const wrong = any ? undefined : matchNames.find((name) => !NAMESPACE.test(name));
  if (wrong !== undefined)
    refuse("InvalidField", `${at}.matchNames`, `has ${quote(wrong)}, which is not a namespace's name`);
  const names = matchNames.length > 0 ? [...new Set(matchNames)].sort() : [namespace];
  if (!confined) return any ? "all" : names;
  if (!any && !names.includes(namespace))
    refuse("NotAllowed", at, `names only other namespaces: move the monitor, or ${TRUST}`);
  if (any || names.length > 1) work.warn(at, `is narrowed to ${namespace}: for more, ${TRUST}`);
  return [namespace];
}

/** Jobs with equal settings share their watches, so nothing of the monitor's is put here unless it asks. */
export function discoveryOf(spec: MonitorSpec, role: Role, namespaces: Namespaces): object {
  const label =
    spec.selectorMechanism === "RoleSelector" ? clausesOf(spec.selector).map(clauseText).join(",") : "";
  const roles = role === "pod" ? [role] : [role, "service"];
  return {
    role,
    namespaces: namespaces === "all" ? undefined : { names: namespaces },
    selectors: label ? roles.map((each) => ({ role: each, label })) : undefined,
    attach_metadata: spec.attachMetadata?.node ? { node: true } : undefined,
  };
}

/** Drops the targets whose Service or Pod the selector does not match. */
export function selectorRelabels(selector: LabelSelector, of: "pod" | "service"): Relabel[] {
  return clausesOf(selector).map(({ key, operator, values = [] }) => {
    const action = operator === "In" || operator === "Exists" ? "keep" : "drop";
    const present = `__meta_kubernetes_${of}_labelpresent_${labelNameOf(key, "spec.selector")}`;
    if (values.length === 0) return { action, source_labels: [present], regex: "true" };
    const value = `__meta_kubernetes_${of}_label_${labelNameOf(key, "spec.selector")}`;
    return { action, source_labels: [value, present], regex: `(${values.map(exactly).join("|")});true` };
  });
}

/** What discovery calls a Kubernetes label. */
export function labelNameOf(key: string, at: string): string {
  if (!KEY.test(key)) refuse("InvalidField", at, `has ${quote(key)}, which is not a Kubernetes label's key`);
  return key.replace(/\W/g, "_");
}

function clausesOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Clause[] {
  const at = "spec.selector";
  const equalities = Object.entries(matchLabels)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, value]): Clause => ({ key, operator: "In", values: [value] }));
  const clauses = [...equalities, ...matchExpressions];
  if (clauses.length > MOST_CLAUSES) refuse("TooLarge", at, `has over ${MOST_CLAUSES} clauses`);
  for (const { key, operator, values = [] } of clauses) {
    labelNameOf(key, at);
    if (operator.endsWith("In") !== values.length > 0)
      refuse(
        "InvalidField",
        at,
        `has ${operator} on ${key}, which ${values.length > 0 ? "takes no" : "needs"} values`,
      );
    const wrong = values.find((value) => !VALUE.test(value));
    if (wrong !== undefined)
      refuse("InvalidField", at, `has ${quote(wrong)}, which is not a Kubernetes label's value`);
  }
  return clauses;
}

function clauseText({ key, operator, values = [] }: Clause): string {
  if (values.length > 0) return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  return operator === "Exists" ? key : `!${key}`;
}
