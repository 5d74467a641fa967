import { type ASTNode, serialize } from "@marcbachmann/cel-js";
import { type CelRule, RULES } from "../../schema/node.ts";
import { celNameOf, type OpenApi } from "../../schema/openapi.ts";
import { oneLine } from "../../wire/text.ts";
import { parser } from "../cel/syntax.ts";
import type { Break } from "./narrowing.ts";

/** One place in both releases' schemas. `old` is absent for a new field. */
interface Pair {
  readonly old: OpenApi | undefined;
  readonly next: OpenApi;
}

function operandsOf(node: ASTNode, operator: "&&" | "||"): ASTNode[] {
  return node.op === operator ? node.args.flatMap((each) => operandsOf(each, operator)) : [node];
}

function placeOf(node: ASTNode, root: Pair): Pair | undefined {
  if (node.op === "id") return node.args === "self" || node.args === "oldSelf" ? root : undefined;
  if (node.op !== ".") return undefined;
  const [parent, name] = [placeOf(node.args[0], root), node.args[1]];
  const member = (schema: OpenApi | undefined): OpenApi | undefined =>
    Object.entries(schema?.properties ?? {}).find(([key]) => key === name || celNameOf(key) === name)?.[1];
  const next = member(parent?.next);
  return next && { old: member(parent?.old), next };
}

function compared(operator: string, a: unknown, b: unknown): boolean | undefined {
  if (a === undefined || b === undefined) return undefined;
  if (operator === "==" || operator === "!=") return (a === b) === (operator === "==");
  if (typeof a !== "number" || typeof b !== "number") return undefined;
  return { "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b }[operator];
}

/** What an expression gives for every object of the old schema, if the new fields alone decide that. */
function outcome(node: ASTNode, root: Pair): unknown {
  const of = (inner: ASTNode): unknown => outcome(inner, root);
  switch (node.op) {
    case "value":
      return typeof node.args === "bigint" ? Number(node.args) : (node.args ?? undefined);
    case ".": {
      const place = node.args[0].op === "id" ? placeOf(node, root) : undefined;
      return place && !place.old && typeof place.next.default !== "object" ? place.next.default : undefined;
    }
    case "call": {
      const [name, [field]] = node.args;
      const place = name === "has" && field ? placeOf(field, root) : undefined;
      return place && !place.old && place.next.default === undefined ? false : undefined;
    }
    case "!_":
      return compared("==", of(node.args), false);
    case "&&":
    case "||": {
      const [sides, decisive] = [node.args.map(of), node.op === "||"];
      if (sides.includes(decisive)) return decisive;
      return sides.every((side) => side === !decisive) ? !decisive : undefined;
    }
    case "?:": {
      const condition = of(node.args[0]);
      return condition === undefined ? undefined : of(node.args[condition ? 1 : 2]);
    }
    case "==":
    case "!=":
    case "<":
    case "<=":
    case ">":
    case ">=":
      return compared(node.op, of(node.args[0]), of(node.args[1]));
    default:
      return undefined;
  }
}

/** Finds the CEL rules that may refuse what the old ones allowed. */
export function ruleComparer(): (old: OpenApi, next: OpenApi) => Break[] {
  const parse = parser();
  const treeOf = ({ rule }: CelRule): ASTNode | undefined => {
    try {
      return parse(rule);
    } catch {
      return undefined;
    }
  };
  const choicesOf = (clause: ASTNode): string[] => operandsOf(clause, "||").map((each) => serialize(each));
  const isTransition = ({ rule, optionalOldSelf }: CelRule): boolean =>
    !optionalOldSelf && /\boldSelf\b/.test(rule);

  const holds = (rule: CelRule, old: OpenApi, next: OpenApi): boolean => {
    // An old rule vouches only for the writes that it ran on.
    const former = (old[RULES] ?? []).filter((each) => isTransition(rule) || !isTransition(each));
    if (former.some((each) => each.rule === rule.rule)) return true;
    const tree = treeOf(rule);
    const granted = former
      .flatMap((each) => treeOf(each) ?? [])
      .flatMap((each) => operandsOf(each, "&&").map(choicesOf));
    const follows = (clause: ASTNode): boolean =>
      outcome(clause, { old, next }) === true ||
      granted.some((choices) => choices.every((choice) => choicesOf(clause).includes(choice)));
    return tree !== undefined && operandsOf(tree, "&&").every(follows);
  };
  return (old, next) =>
    (next[RULES] ?? [])
      .filter((rule) => !holds(rule, old, next))
      .map(({ rule }) => ["rule-added", `it has a new or changed rule: ${oneLine(rule, 200)}`]);
}
