import { type CelRule, INT_OR_STRING, LIST_TYPE, type Node, pathTo, RULES, refuse } from "./node.ts";
import { celNameOf } from "./openapi.ts";

// The server prices a rule for the largest request that it accepts, and refuses a CRD with one above the budget.
export const REQUEST_BYTES = 3 * 2 ** 20;
export const RULE_BUDGET = 10_000_000;

interface Scope {
  readonly path: string;
  /** How many values can stand here in one object; absent below a list or map with no bound. */
  readonly count: number | undefined;
  /** Whether the server can pair a value here with its former self. */
  readonly paired: boolean;
}

/** An immutable field that can be absent, and the names that lead to it. */
interface Removable {
  readonly path: string;
  readonly keys: readonly string[];
}

function celName(key: string, path: string): string {
  const name = celNameOf(key);
  if (name === undefined) {
    refuse(
      path,
      `is immutable, but CEL cannot name ${JSON.stringify(key)}: use letters, digits and "_", with no digit first`,
    );
  }
  return name;
}

function hasCelType(node: Node): boolean {
  const element = node.items ?? node.additionalProperties;
  return element ? hasCelType(element) : node.type !== undefined || node[INT_OR_STRING] === true;
}

/** At least what the server charges for `self == oldSelf`. */
function comparisonCost(node: Node): number {
  const longestWord = node.enum?.reduce<number>((most, word) => Math.max(most, String(word).length), 0);
  let size = 10;
  if (node.type === "string" || node[INT_OR_STRING]) {
    size = node.maxLength !== undefined && node.type ? node.maxLength * 4 : (longestWord ?? REQUEST_BYTES);
  } else if (node.items ?? node.additionalProperties)
    size = node.maxItems ?? node.maxProperties ?? REQUEST_BYTES;
  return 2 + Math.ceil(size / 10);
}

function check(node: Node, { path, count = REQUEST_BYTES / 2, paired }: Scope): void {
  if (!node.immutable && !node[RULES]) return;
  if (!hasCelType(node))
    refuse(path, "has a rule or is immutable, but CEL cannot see values of no fixed type: give it one");
  if (!paired && (node.immutable || node[RULES]?.some(({ rule }) => /\boldSelf\b/.test(rule)))) {
    refuse(path, "is compared with its old value, but the list around it has no keys: use field.listMap()");
  }
  if (node.immutable && count * comparisonCost(node) > RULE_BUDGET) {
    refuse(
      path,
      "is immutable, and the server would find that too costly to check: add .max() to it and to the lists around it",
    );
  }
}

/** `self == oldSelf` runs only when both exist, so an object that is always there guards a field's presence. */
function presenceRule({ path, keys }: Removable, count: number | undefined): CelRule {
  const names = keys.map((key) => celName(key, path));
  if ((count ?? REQUEST_BYTES / 3) * names.length * (names.length + 5) > RULE_BUDGET) {
    refuse(
      path,
      "is immutable, and the server would find that too costly to check: add .max() to the lists around it",
    );
  }
  const present = (root: string): string => {
    const tests = names.map((_, index) => `has(${[root, ...names.slice(0, index + 1)].join(".")})`);
    return tests.length > 1 ? `(${tests.join(" && ")})` : tests.join("");
  };
  return {
    rule: `${present("self")} == ${present("oldSelf")}`,
    message: "is immutable, so it cannot be added or removed",
    fieldPath: keys.map((key) => (/^\w+$/.test(key) ? `.${key}` : `['${key}']`)).join(""),
  };
}

/** `lasting` says that the value exists for as long as the list item, map entry or spec around it does. */
function visit(node: Node, scope: Scope, lasting: boolean): { node: Node; removable: Removable[] } {
  check(node, scope);
  const result = { ...node };
  const removable: Removable[] = [];
  if (node.properties) result.properties = {};
  for (const [key, property] of Object.entries(node.properties ?? {})) {
    const path = pathTo(scope.path, key);
    const always =
      !property.nullable && (node.required?.includes(key) === true || property.default !== undefined);
    const inner = visit(property, { ...scope, path }, lasting && always);
    if (result.properties) result.properties[key] = inner.node;
    removable.push(...inner.removable.map((each) => ({ ...each, keys: [key, ...each.keys] })));
  }
  for (const member of ["items", "additionalProperties"] as const) {
    const element = node[member];
    if (!element) continue;
    const most = node.maxItems ?? node.maxProperties;
    const count = most === undefined || scope.count === undefined ? undefined : scope.count * most;
    const paired = scope.paired && (member !== "items" || node[LIST_TYPE] === "map");
    result[member] = visit(element, { path: `${scope.path}[*]`, count, paired }, true).node;
  }

  const added: CelRule[] = [];
  if (node.immutable) added.push({ rule: "self == oldSelf", message: "is immutable" });
  else if (lasting) added.push(...removable.map((each) => presenceRule(each, scope.count)));
  if (added.length > 0) result[RULES] = [...(node[RULES] ?? []), ...added];
  if (lasting) return { node: result, removable: [] };
  return { node: result, removable: node.immutable ? [{ path: scope.path, keys: [] }] : removable };
}

/** The spec or status with `immutable` turned into CEL rules. It refuses rules where the server cannot run them. */
export function withRules(node: Node, path: string): Node {
  return visit(node, { path, count: 1, paired: true }, true).node;
}
