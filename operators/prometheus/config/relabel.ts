// A monitor's own relabelling: checked by Prometheus's rules, and kept from moving a tenant's scrapes.
import type { Relabeling } from "../kinds/monitor-specs.ts";
import { quote, refuse } from "./refusal.ts";
import { checkRegex, readable } from "./regex.ts";
import { TRUST, type Translation } from "./translation.ts";
import { filled, isLabelName } from "./values.ts";

export interface Relabel {
  readonly action?: string;
  readonly source_labels?: readonly string[];
  readonly separator?: string;
  readonly regex?: string;
  readonly modulus?: number;
  readonly target_label?: string;
  readonly replacement?: string;
}

type Field = Exclude<keyof Relabeling, "action">;

const NOT_FOR_EQUALITY: readonly Field[] = ["regex", "modulus", "separator", "replacement"];
const NOT_FOR_NAMES: readonly Field[] = [
  "sourceLabels",
  "targetLabel",
  "modulus",
  "separator",
  "replacement",
];
const ACTIONS = new Map<string, { readonly needs?: readonly Field[]; readonly bars?: readonly Field[] }>([
  ["replace", { needs: ["targetLabel"] }],
  ["keep", {}],
  ["drop", {}],
  ["keepequal", { needs: ["targetLabel"], bars: NOT_FOR_EQUALITY }],
  ["dropequal", { needs: ["targetLabel"], bars: NOT_FOR_EQUALITY }],
  ["hashmod", { needs: ["targetLabel", "modulus"] }],
  ["lowercase", { needs: ["targetLabel"], bars: ["replacement"] }],
  ["uppercase", { needs: ["targetLabel"], bars: ["replacement"] }],
  ["labelmap", {}],
  ["labeldrop", { bars: NOT_FOR_NAMES }],
  ["labelkeep", { bars: NOT_FOR_NAMES }],
]);
const WRITERS = ["replace", "hashmod", "lowercase", "uppercase"];

/** Labels such as __address__ steer the scrape, and releases add more of them, so these are the exceptions. */
const HARMLESS = /^__(?:param_|tmp|meta_|(?:metrics_path|scheme|scrape_timeout|name)__$)/;
const STAGED = "__tmp_mapped_";

/** For samples, or for what the Prometheus resource itself says. */
export function relabelsOf(list: readonly Relabeling[] = [], at: string, work: Translation): Relabel[] {
  return list.map((each, index) => relabelOf(each, `${at}[${index}]`, work));
}

export function targetRelabelsOf(list: readonly Relabeling[] = [], at: string, work: Translation): Relabel[] {
  const relabels = relabelsOf(list, at, work);
  if (!work.policy.confined || relabels.length === 0) return relabels;
  return [
    ...relabels.flatMap((each, index) => confine(each, `${at}[${index}]`)),
    // The scheme is put before the address unchecked, so it could hold a whole URL.
    { action: "keep", source_labels: ["__scheme__"], regex: "https?" },
  ];
}

function confine(relabel: Relabel, at: string): Relabel[] {
  const { action = "replace", target_label: target = "", replacement = "$1" } = relabel;
  if (WRITERS.includes(action) && maySteer(target)) {
    refuse(
      "NotAllowed",
      `${at}.targetLabel`,
      `is ${quote(target)}, which could change where or how often Prometheus scrapes: remove it, or ${TRUST}`,
    );
  }
  if (action !== "labelmap" || !maySteer(replacement)) return [relabel];
  // The names are known only when it runs, so they pass through a prefix under which they can be sifted.
  return [
    { ...relabel, replacement: STAGED + replacement },
    { action: "labeldrop", regex: `${STAGED}__.*__` },
    { action: "labelmap", regex: `${STAGED}(.+)` },
    { action: "labeldrop", regex: `${STAGED}.*` },
  ];
}

function maySteer(name: string): boolean {
  const [start = "", ...references] = name.split("$");
  if (references.length === 0) return /^__.*__$/s.test(name) && !HARMLESS.test(name);
  return "__".startsWith(start) || (start.startsWith("__") && !HARMLESS.test(start));
}

function relabelOf(given: Relabeling, at: string, work: Translation): Relabel {
  const action = given.action?.toLowerCase() || "replace";
  const { needs = [], bars = [] } =
    ACTIONS.get(action) ??
    refuse(
      "InvalidRelabeling",
      `${at}.action`,
      `is ${quote(given.action ?? "")}: use ${[...ACTIONS.keys()].join(", ")}`,
    );
  // Prometheus refuses some defaults where they are spelt out.
  const set = {
    sourceLabels: filled(given.sourceLabels),
    separator: given.separator === ";" ? undefined : given.separator,
    regex: given.regex === "(.*)" ? undefined : given.regex || undefined,
    modulus: given.modulus || undefined,
    targetLabel: given.targetLabel || undefined,
    replacement: given.replacement === "$1" ? undefined : given.replacement,
  };
  const invalid = (field: Field, problem: string): never =>
    refuse("InvalidRelabeling", `${at}.${field}`, problem);
  for (const field of needs)
    if (set[field] === undefined) invalid(field, `is needed by the action ${action}`);
  for (const field of bars)
    if (set[field] !== undefined) invalid(field, `cannot be used with the action ${action}`);
  const demandName = (field: Field, name: string, mayRefer: boolean): void => {
    const plain = mayRefer ? name.replace(/\$(?:\{\w+\}|\w+)/g, "_") : name;
    if (!isLabelName(plain, work)) invalid(field, `has ${quote(name)}, which is not a label's name`);
  };
  for (const name of set.sourceLabels ?? []) demandName("sourceLabels", name, false);
  if (needs.includes("targetLabel")) demandName("targetLabel", set.targetLabel ?? "", action === "replace");
  if (action === "labelmap") demandName("replacement", set.replacement ?? "$1", true);
  if (set.regex) checkRegex(set.regex, `${at}.regex`, work);
  return {
    action,
    source_labels: set.sourceLabels,
    separator: set.separator,
    regex: set.regex && readable(set.regex),
    modulus: set.modulus,
    target_label: set.targetLabel,
    replacement: set.replacement,
  };
}
