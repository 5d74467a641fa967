import { type Access, accessOf } from "../../../runtime/access.ts";
import type { Operator } from "../../../runtime/operator.ts";
import { type Rule, rulesFor } from "../../rbac.ts";

// No namespace has a capital in its name, so these cannot be ones that the operator names.
const HOME = "Home";
const TARGET = "Target";

/** An operator's rules, in the places that OLM has for them. */
export interface BundleRules {
  /** For the operator's own namespace. */
  readonly home: Rule[];
  /** For each target namespace, or for the cluster when the target is all of them. */
  readonly targets: Rule[];
  readonly cluster: Rule[];
  /** The namespaces that the operator names. OLM can reach them only with cluster rules. */
  readonly widened: string[];
}

export function bundleRulesOf(operator: Operator): BundleRules {
  const scoped = accessOf(operator, HOME, [TARGET]);
  const within = (place: string): Access[] => scoped.filter(({ namespaces }) => namespaces?.includes(place));
  const namedIn = ({ namespaces = [] }: Access): string[] =>
    namespaces.filter((name) => name !== HOME && name !== TARGET);
  const elsewhere = scoped.filter((access) => namedIn(access).length > 0);
  // Only an install for all namespaces finishes a migration, and writes that in the CRD.
  const clusterScoped = accessOf(operator, HOME).filter(({ kind }) => !kind.namespaced);
  return {
    home: rulesFor(within(HOME)),
    targets: rulesFor(within(TARGET)),
    cluster: rulesFor([...scoped.filter(({ namespaces }) => !namespaces), ...clusterScoped, ...elsewhere]),
    widened: [...new Set(elsewhere.filter(({ kind }) => kind.plural !== "events").flatMap(namedIn))].sort(),
  };
}
