import type { ASTNode } from "@marcbachmann/cel-js";
import { BOOL, DYN, INT, isOpen, joined, nameOf, type Type, typeOf } from "./types.ts";
import { type Estimator, Mistake, type Scope, type Value } from "./value.ts";

/** A macro's forms, and what the loop that it stands for costs beyond the author's expressions. */
interface Macro {
  /** The number of variables for each number of arguments. */
  readonly variables: Readonly<Record<number, number>>;
  readonly once: number;
  readonly each: number;
  /** Its type, from those of its last expression and its first variable. Absent for a bool. */
  readonly result?: (last: Type, variable: Type) => Type;
}

const EITHER = { 2: 1, 3: 2 };
const PAIRS = { 3: 2, 4: 2 };
const listOf = (item: Type): Type => typeOf("list", item);
const MACROS: ReadonlyMap<string, Macro> = new Map<string, Macro>([
  ["all", { variables: EITHER, once: 1, each: 3 }],
  ["exists", { variables: EITHER, once: 1, each: 4 }],
  ["exists_one", { variables: EITHER, once: 2, each: 2 }],
  ["existsOne", { variables: EITHER, once: 2, each: 2 }],
  ["filter", { variables: { 2: 1 }, once: 11, each: 13, result: (_, item) => listOf(item) }],
  ["map", { variables: { 2: 1, 3: 1 }, once: 11, each: 12, result: listOf }],
  ["transformList", { variables: PAIRS, once: 11, each: 12, result: listOf }],
  ["transformMap", { variables: PAIRS, once: 31, each: 3, result: (item, key) => typeOf("map", key, item) }],
  ["transformMapEntry", { variables: PAIRS, once: 31, each: 2, result: (entry) => entry }],
]);

function variableName(node: ASTNode | undefined, macro: string): string {
  if (node?.op !== "id") throw new Mistake(`${macro}() takes a variable's name first, as in ${macro}(x, …)`);
  return node.args;
}

/** The values that a loop over the range gives to one variable, or to two. */
function variablesOver({ type, path = [], entries }: Value, count: number, macro: string): Value[] {
  const list = type.name === "list";
  if (!list && type.name !== "map" && !isOpen(type))
    throw new Mistake(`${macro}() needs a list or a map, not ${nameOf(type)}`);
  const variable = (of: Type | undefined, step: string, fallback: number | undefined): Value => ({
    type: of ?? DYN,
    cost: 0,
    path: [...path, step],
    fallback,
  });
  const key = variable(list ? INT : type.of[0], list ? "@indices" : "@keys", entries?.key);
  const item = variable(type.of.at(-1), "@items", entries?.item);
  return count === 2 ? [key, item] : [list ? item : key];
}

function loop(
  estimator: Estimator,
  name: string,
  range: Value,
  args: readonly ASTNode[],
  scope: Scope,
): Value {
  const { variables, once, each, result } = MACROS.get(name) as Macro;
  const values = variablesOver(range, variables[args.length] ?? 1, name);
  const inner = new Map(scope);
  for (const [at, value] of values.entries()) inner.set(variableName(args[at], name), value);
  const parts = args.slice(values.length).map((part) => estimator.visit(part, inner));
  const [first, last, variable] = [parts[0], parts.at(-1), values[0]] as [Value, Value, Value];
  if ((!result || name === "filter" || parts.length > 1) && !joined(first.type, BOOL))
    throw new Mistake(`the condition in ${name}() is ${nameOf(first.type)}, not bool`);
  const size = estimator.sizeOf(range);
  const cost = range.cost + once + size * parts.reduce((sum, part) => sum + part.cost, each);
  if (!result) return { type: BOOL, cost };
  const type = result(last.type, variable.type);
  if (type.name !== "list") return { type, cost, size };
  const item = estimator.sizeOf(name === "filter" ? variable : last);
  return { type, cost, size, entries: { key: 1, item } };
}

function mapOptional(
  estimator: Estimator,
  name: string,
  target: Value,
  args: readonly ASTNode[],
  scope: Scope,
): Value {
  if (target.type.name !== "optional" && !isOpen(target.type))
    throw new Mistake(`${name}() needs an optional value, not ${nameOf(target.type)}`);
  const inner = new Map(scope).set(variableName(args[0], name), { type: target.type.of[0] ?? DYN, cost: 0 });
  const { type, cost } = estimator.visit(args[1] as ASTNode, inner);
  const wraps = name === "optMap";
  return { type: wraps ? typeOf("optional", type) : type, cost: 2 * target.cost + cost + (wraps ? 13 : 12) };
}

/** The value of a method call that is a macro, or `undefined` if it is none. */
export function macroValue(
  estimator: Estimator,
  [name, receiver, args]: readonly [string, ASTNode, readonly ASTNode[]],
  scope: Scope,
): Value | undefined {
  const optional = (name === "optMap" || name === "optFlatMap") && args.length === 2;
  if (!optional && !MACROS.get(name)?.variables[args.length]) return undefined;
  return (optional ? mapOptional : loop)(estimator, name, estimator.visit(receiver, scope), args, scope);
}
