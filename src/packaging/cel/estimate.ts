import type { ASTNode } from "@marcbachmann/cel-js";
import { celNameOf } from "../../schema/openapi.ts";
import type { Bound, Field } from "./fields.ts";
import { type Operand, type Overload, UNBOUNDED } from "./functions.ts";
import { macroValue } from "./macros.ts";
import { checkConstant, checkFormat } from "./syntax.ts";
import {
  BOOL,
  DYN,
  FREE,
  hasFixedSize,
  isOpen,
  joined,
  nameOf,
  substituted,
  suits,
  type Type,
  typeOf,
} from "./types.ts";
import { type Estimator, Mistake, type Scope, type Value } from "./value.ts";

const TYPE_NAMES = /^(bool|int|uint|double|string|bytes|list|map|type|null_type|optional_type)$/;
const LITERAL_TYPES: Readonly<Record<string, string>> = {
  string: "string",
  boolean: "bool",
  bigint: "int",
  number: "double",
};
/** Kubernetes 1.34 has these, but keeps them from new rules until the release after. */
const NEWER = ["slice", "reverse", "flatten", "distinct", "sort", "sortBy", "range"];
const RELATIONS = ["<", "<=", ">", ">=", "in"];

/** The rule is CEL that this estimate cannot judge. */
export class Unjudged extends Error {}

/** Types an expression, and prices it as the API server does, for the largest values that the schema allows. */
export class Estimate implements Estimator {
  /** The bounds that the price depended on, by path. */
  readonly consulted = new Map<string, Bound>();
  usesOldSelf = false;
  readonly #self: Field;
  readonly #functions: ReadonlyMap<string, readonly Overload[]>;
  readonly #supposed: ReadonlyMap<string, number>;

  /** `supposed` replaces the bounds at some paths. */
  constructor(
    self: Field,
    functions: ReadonlyMap<string, readonly Overload[]>,
    supposed: ReadonlyMap<string, number>,
  ) {
    this.#self = self;
    this.#functions = functions;
    this.#supposed = supposed;
  }

  of(node: ASTNode, optionalOldSelf: boolean): Value {
    const { type } = this.#self;
    const scope = new Map([
      ["self", { type, cost: 0, path: ["self"] }],
      ["oldSelf", { type: optionalOldSelf ? typeOf("optional", type) : type, cost: 0, path: ["oldSelf"] }],
    ]);
    return this.visit(node, scope);
  }

  sizeOf({ size, path, type, fallback }: Value): number {
    return size ?? this.#sizeAt(path) ?? (hasFixedSize(type) ? 1 : fallback) ?? UNBOUNDED;
  }

  #sizeAt(path: readonly string[] = []): number | undefined {
    let field = path.length > 0 ? this.#self : undefined;
    for (const step of path.slice(1)) {
      // The server takes the keys of a map to be empty.
      if (step === "@keys") return field?.type.name === "map" ? 0 : undefined;
      field = step === "@items" ? field?.element : field?.members?.get(step);
    }
    if (!field?.bound) return field?.size;
    this.consulted.set(field.bound.path, field.bound);
    const supposed = this.#supposed.get(field.bound.path);
    return supposed === undefined ? field.size : supposed * (field.scale ?? 1);
  }

  visit(node: ASTNode, scope: Scope): Value {
    const all = (nodes: readonly ASTNode[]): Value[] => nodes.map((each) => this.visit(each, scope));
    switch (node.op) {
      case "value":
        return literal(node.args);
      case "id":
        return this.#variable(node.args, scope);
      case ".":
      case ".?":
        if (/^(google\.protobuf|net|kubernetes)\.\w+$/.test(dotted(node) ?? "")) throw new Unjudged();
        return selected(this.visit(node.args[0], scope), node.args[1], node.op === ".?");
      case "list":
        return this.#collection(undefined, all(node.args));
      case "map":
        return this.#collection(all(node.args.map(([key]) => key)), all(node.args.map(([, item]) => item)));
      case "?:":
        return this.#choice(...(all(node.args) as [Value, Value, Value]));
      case "call":
        return node.args[0] === "has"
          ? this.#presence(node.args[1], scope)
          : this.#call(node.args[0], all(node.args[1]));
      case "rcall":
        return macroValue(this, node.args, scope) ?? this.#method(...node.args, scope);
      case "!_":
      case "-_":
        return this.#unary(node.op, node.args, scope);
      default:
        if (isGroupedDifferently(node.op, ...node.args)) throw new Unjudged();
        return this.#call(node.op, all(node.args));
    }
  }

  #variable(name: string, scope: Scope): Value {
    const value = scope.get(name);
    this.usesOldSelf ||= name === "oldSelf";
    if (value) return { ...value, cost: 1 };
    if (TYPE_NAMES.test(name)) return { type: typeOf("type"), cost: 1, path: [name] };
    throw new Mistake(`${name} is not defined: a field is written self.${name}, and text needs quotes`);
  }

  #unary(operator: "!_" | "-_", operand: ASTNode, scope: Scope): Value {
    // The server's parser cancels a doubled operator, and reads a minus as part of a number.
    if (operand.op === operator) return this.visit(operand.args as ASTNode, scope);
    const value = this.visit(operand, scope);
    const result = this.#call(operator, [value]);
    return operator === "-_" && value.literal !== undefined ? { type: value.type, cost: 0 } : result;
  }

  #presence([field, ...more]: readonly ASTNode[], scope: Scope): Value {
    if (field?.op !== "." || more.length > 0)
      throw new Mistake("has() takes one field, as in has(self.name)");
    const parent = this.visit(field.args[0], scope);
    selected(parent, field.args[1], false);
    return { type: BOOL, cost: parent.cost };
  }

  #collection(keys: readonly Value[] | undefined, items: readonly Value[], mixed = false): Value {
    const common = (values: readonly Value[]): Type =>
      values.reduce((type, value) => {
        const both = joined(type, value.type);
        if (both || mixed) return both ?? DYN;
        throw new Mistake(`a list or map cannot hold both ${nameOf(type)} and ${nameOf(value.type)}`);
      }, FREE);
    const largest = (values: readonly Value[]): number =>
      Math.max(0, ...values.map((each) => this.sizeOf(each)));
    return {
      type: keys ? typeOf("map", common(keys), common(items)) : typeOf("list", common(items)),
      cost: total([...(keys ?? []), ...items]) + (keys ? 30 : 10),
      size: items.length,
      entries: { key: keys ? largest(keys) : 1, item: largest(items) },
    };
  }

  #choice(condition: Value, yes: Value, no: Value): Value {
    const type = joined(yes.type, no.type);
    if (!joined(condition.type, BOOL))
      throw new Mistake(`the condition before "?" is ${nameOf(condition.type)}, not bool`);
    if (!type)
      throw new Mistake(
        `the two sides of ":" are ${nameOf(yes.type)} and ${nameOf(no.type)}: make them agree`,
      );
    const size = Math.max(this.sizeOf(yes), this.sizeOf(no));
    return {
      type,
      cost: condition.cost + Math.max(yes.cost, no.cost),
      size,
      entries: entriesOfBoth(yes, no),
    };
  }

  #method(name: string, receiver: ASTNode, args: readonly ASTNode[], scope: Scope): Value {
    const all = (nodes: readonly ASTNode[]): Value[] => nodes.map((each) => this.visit(each, scope));
    if (NEWER.includes(name)) throw new Unjudged();
    const qualified = `${dotted(receiver)}.${name}`;
    if (this.#functions.has(qualified)) return this.#call(qualified, all(args));
    const [list] = args;
    // Only the list given to format() may mix types.
    const mixed = name === "format" && list?.op === "list" && args.length === 1;
    const target = this.visit(receiver, scope);
    if (!mixed) return this.#call(`.${name}`, [target, ...all(args)]);
    const items = all(list.args);
    checkFormat(
      target.literal,
      items.map(({ type }) => type.name),
    );
    return this.#call(".format", [target, this.#collection(undefined, items, true)]);
  }

  #call(name: string, values: readonly Value[]): Value {
    const overloads = this.#functions.get(name);
    if (!overloads) throw new Mistake(`there is no function ${name}()`);
    const operands = values.map((value) => this.#operand(value)) as [Operand, Operand, Operand?];
    const matches = overloads.flatMap(({ parameters, result, price }) => {
      const bound = new Map<string, Type>();
      const suited =
        parameters.length === values.length &&
        values.every((value, at) => suits(parameters[at] ?? DYN, value.type, bound));
      return suited
        ? { type: substituted(result, bound), ...price(operands[0], operands[1], operands[2]) }
        : [];
    });
    const [match] = matches;
    if (!match) throw new Mistake(mismatch(name, values));
    checkConstant(
      name,
      values.map((value) => value.literal),
    );
    const type = matches.every((each) => nameOf(each.type) === nameOf(match.type)) ? match.type : DYN;
    const cost = total(values) + Math.max(...matches.map((each) => each.cost));
    const [first, second] = values as [Value, Value];
    if (name === "[]" && first.type.name !== "optional")
      return { type, cost, size: first.entries?.item, path: [...(first.path ?? []), "@items"] };
    const sizes = hasFixedSize(type) ? [] : matches.flatMap((each) => each.size ?? []);
    const entries = name === "+" ? entriesOfBoth(first, second) : name === "dyn" ? first.entries : undefined;
    return { type, cost, size: sizes.length > 0 ? Math.max(...sizes) : undefined, entries };
  }

  #operand(value: Value): Operand {
    const { type, literal, path } = value;
    const itemSize = (): number => this.#sizeAt(path && [...path, "@items"]) ?? UNBOUNDED;
    return { type, literal, size: () => this.sizeOf(value), itemSize };
  }
}

const total = (values: readonly Value[]): number => values.reduce((sum, { cost }) => sum + cost, 0);

function entriesOfBoth({ entries: a }: Value, { entries: b }: Value): Value["entries"] {
  return a && b && { key: Math.max(a.key, b.key), item: Math.max(a.item, b.item) };
}

function literal(value: unknown): Value {
  if (value instanceof Uint8Array) return { type: typeOf("bytes"), cost: 0, size: value.length };
  const type = typeOf(LITERAL_TYPES[typeof value] ?? (value === null ? "null" : "uint"));
  return { type, cost: 0, size: typeof value === "string" ? Array.from(value).length : 1, literal: value };
}

function dotted(node: ASTNode): string | undefined {
  if (node.op === "id") return node.args;
  const parent = node.op === "." ? dotted(node.args[0]) : undefined;
  return parent && `${parent}.${(node.args as [ASTNode, string])[1]}`;
}

/** The server reads `a == b < c` from the left, and the parser here does not. */
function isGroupedDifferently(operator: string, left: ASTNode, right: ASTNode): boolean {
  const equality = operator === "==" || operator === "!=";
  return (
    equality &&
    RELATIONS.includes(right.op) &&
    !/[=!]=\s*\(\s*$/.test(left.input.slice(left.end, right.start))
  );
}

function selected(parent: Value, name: string, optionally: boolean): Value {
  const wrapped = parent.type.name === "optional";
  const holder = wrapped ? (parent.type.of[0] ?? DYN) : parent.type;
  const { fields } = holder;
  if (!fields && holder.name !== "map" && !isOpen(holder))
    throw new Mistake(`${nameOf(holder)} has no fields, so ".${name}" means nothing`);
  const type = fields ? (fields.get(name) ?? fields.get(`__${name}__`)) : (holder.of[1] ?? DYN);
  if (!type) {
    const known = [...(fields?.keys() ?? [])].map((key) =>
      celNameOf(key.slice(2, -2)) === key ? key.slice(2, -2) : key,
    );
    throw new Mistake(
      `${holder.name} has no field "${name}" that CEL can see (it has ${known.slice(0, 12).join(", ") || "none"})`,
    );
  }
  if (optionally) return { type: typeOf("optional", type), cost: parent.cost + 1 };
  return {
    type: wrapped ? typeOf("optional", type) : type,
    cost: parent.cost + (wrapped || isOpen(holder) ? 0 : 1),
    path: [...(parent.path ?? []), name],
  };
}

function mismatch(name: string, values: readonly Value[]): string {
  const types = values.map(({ type }) => nameOf(type));
  if (name.startsWith(".")) return `${types[0]} has no method ${name.slice(1)}(${types.slice(1).join(", ")})`;
  if (/^\w{3}|^ip$/.test(name)) return `there is no function ${name}(${types.join(", ")})`;
  return `"${name.replace("_", "")}" does not apply to ${types.join(" and ")}`;
}
