import { SetpointError } from "./errors.ts";
import { isLabelKey, isLabelValue } from "./names.ts";

/** Labels or annotations, by key. */
export type Labels = Readonly<Record<string, string>>;

/** One clause of a label selector. `operator` is In, NotIn, Exists or DoesNotExist. */
export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

/** Labels that must all be present, or a Kubernetes label selector. */
export type Selector =
  Labels | { readonly matchLabels?: Labels; readonly matchExpressions?: readonly Requirement[] };

/** A selector's clauses, checked and sorted, so that equal selectors give equal lists. */
export function requirementsOf(selector: Selector = {}): Requirement[] {
  const plain = Object.values(selector).every((value) => typeof value === "string");
  const { matchLabels, matchExpressions, ...rest } = (plain ? { matchLabels: selector } : selector) as {
    matchLabels?: Labels;
    matchExpressions?: readonly Requirement[];
  };
  // Ignoring a label whose value is undefined would widen the selector.
  const all: Requirement[] = Object.entries({ ...matchLabels, ...(rest as Labels) })
    .map(([key, value]): Requirement => ({ key, operator: "In", values: [value] }))
    .concat(matchExpressions ?? []);
  all.forEach(check);
  return all.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0));
}

function check({ key, operator, values }: Requirement): void {
  const refuse = (problem: string): never => {
    throw new SetpointError(`The label selector on ${JSON.stringify(key)} is invalid: ${problem}.`);
  };
  if (!isLabelKey(key)) refuse("that is not a label key");
  if (operator === "In" || operator === "NotIn") {
    if (!values?.length) refuse(`${operator} needs at least one value`);
  } else if (operator !== "Exists" && operator !== "DoesNotExist") {
    refuse(`use In, NotIn, Exists or DoesNotExist, not ${JSON.stringify(operator)}`);
  }
  for (const value of values ?? []) {
    if (!isLabelValue(value)) refuse(`${JSON.stringify(value)} is not a label value`);
  }
}

export function labelOf(labels: Labels | undefined, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function satisfies(labels: Labels | undefined, requirements: readonly Requirement[]): boolean {
  return requirements.every(({ key, operator, values = [] }) => {
    const value = labelOf(labels, key);
    if (operator === "Exists") return value !== undefined;
    if (operator === "DoesNotExist") return value === undefined;
    return (value !== undefined && values.includes(value)) === (operator === "In");
  });
}

/** Whether an object with these labels matches. It throws if the selector is invalid. */
export function matchesSelector(labels: Labels | undefined, selector: Selector): boolean {
  return satisfies(labels, requirementsOf(selector));
}

/** The text of the `labelSelector` query parameter. */
export function formatRequirements(requirements: readonly Requirement[]): string {
  return requirements
    .map(({ key, operator, values = [] }) => {
      if (operator === "Exists") return key;
      if (operator === "DoesNotExist") return `!${key}`;
      if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
      return `${key} ${operator.toLowerCase()} (${values.toSorted().join(",")})`;
    })
    .join(",");
}

/** A selector as text, such as the scale subresource needs in a status. */
export function formatSelector(selector: Selector): string {
  return formatRequirements(requirementsOf(selector));
}

/** A label that every match must carry, which an index can look up. */
export function anchorOf(requirements: readonly Requirement[]): [key: string, value: string] | undefined {
  const anchor = requirements.find(({ operator, values }) => operator === "In" && values?.length === 1);
  return anchor && [anchor.key, anchor.values?.[0] ?? ""];
}
