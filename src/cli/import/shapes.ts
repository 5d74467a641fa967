import { stringifyJson } from "../../wire/json.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { type Served, shown } from "./crd.ts";
import { byText, type Doc, literal, pascalCase } from "./syntax.ts";

/** A value's type, when it is read from the server and when it is written to it. */
export type Shape = (
  | { readonly is: "plain"; readonly read: string; readonly written: string }
  | { readonly is: "list" | "map"; readonly of: Shape }
  | { readonly is: "struct"; readonly struct: Struct }
) & { readonly nullable?: boolean };

/** An object with named fields. Equal ones are one object, so each is declared once. */
export interface Struct {
  readonly id: number;
  /** What its field calls it, such as "Container". */
  readonly word: string;
  /** Absent if the fields that share it describe it differently. */
  description?: string;
  readonly members: readonly Member[];
  /** It keeps fields that the schema does not name. */
  readonly open: boolean;
  /** It is not written as it is read. */
  readonly differs: boolean;
}

export interface Member {
  readonly name: string;
  readonly shape: Shape;
  readonly doc: Doc;
  readonly alwaysRead: boolean;
  readonly mustBeWritten: boolean;
}

type Schema = Readonly<Record<string, unknown>>;

interface Place {
  /** For errors, such as ".spec.ports[]". */
  readonly path: string;
  readonly depth: number;
  readonly word: string;
}

/** Real CRDs reach about 20, and the compiler gives up at 100. */
const MAX_DEPTH = 64;
const PRESERVE = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED = "x-kubernetes-embedded-resource";
const INT_OR_STRING = "x-kubernetes-int-or-string";
const SCALARS = new Map<unknown, string>([
  ["string", "string"],
  ["integer", "number"],
  ["number", "number"],
  ["boolean", "boolean"],
]);
/** To the compiler every object has these, so it would not let such a field be left out. */
const INHERITED = new Set([
  "constructor",
  "hasOwnProperty",
  "isPrototypeOf",
  "propertyIsEnumerable",
  "toLocaleString",
  "toString",
  "valueOf",
]);

function plain(read: string, written: string = read): Shape {
  return { is: "plain", read, written };
}

export function mayBeInherited({ name, mustBeWritten }: Member): boolean {
  return !mustBeWritten && INHERITED.has(name);
}

/** The shape inside any lists and maps. */
export function innermost(shape: Shape): Shape {
  return "of" in shape ? innermost(shape.of) : shape;
}

function differs(member: Member): boolean {
  const shape = innermost(member.shape);
  if (member.alwaysRead !== member.mustBeWritten || mayBeInherited(member)) return true;
  return shape.is === "struct" ? shape.struct.differs : shape.is === "plain" && shape.read !== shape.written;
}

/** The shape of a whole object of this version. */
export function shapeOfKind(served: Served): Struct {
  return new Shaper(served).root();
}

class Shaper {
  readonly #served: Served;
  readonly #structs = new Map<string, Struct>();

  constructor(served: Served) {
    this.#served = served;
  }

  root(): Struct {
    const { group, version, kind, statusSubresource } = this.#served;
    const place = { path: "", depth: 0, word: "" };
    const schema = this.#checked(this.#served.schema, place);
    const own = this.#members(schema, place)
      .filter(({ name }) => !isEnvelope(name))
      .map((member) =>
        // The server drops the status of a new object, whatever the schema requires.
        member.name === "status" && statusSubresource
          ? { ...member, mustBeWritten: false, alwaysRead: member.doc.tag !== undefined }
          : member,
      );
    const members = [...envelope(literal(`${group}/${version}`), literal(kind), false), ...own];
    return this.#struct(schema, place, members);
  }

  #shape(given: unknown, place: Place): Shape {
    const schema = this.#checked(given, place);
    const shape = this.#notNull(schema, place);
    return schema.nullable ? { ...shape, nullable: true } : shape;
  }

  #notNull(schema: Schema, place: Place): Shape {
    const { type, items, properties, additionalProperties: values } = schema;
    const choices = choicesOf(schema);
    if (choices) return plain(choices);
    if (schema[INT_OR_STRING]) return plain("string | number");
    const scalar = SCALARS.get(type);
    if (scalar) return plain(scalar);
    const inner = (suffix: string): Place => ({
      path: place.path + suffix,
      depth: place.depth + 1,
      word: singular(place.word),
    });
    if (type === "array" || (!type && items)) {
      // Pruning skips the items of a list that keeps unknown fields.
      const item = isRecord(items) && schema[PRESERVE] ? { ...items, [PRESERVE]: true } : items;
      return { is: "list", of: this.#shape(item ?? {}, inner("[]")) };
    }
    if (!type && !properties && !values) return plain(scalarAlternatives(schema) ?? "unknown");

    let members = this.#members(schema, place);
    if (schema[EMBEDDED]) {
      const own = members.filter(({ name }) => !isEnvelope(name));
      if (members.length === 0)
        return plain("setpoint.UnknownObject", "setpoint.UnknownObject | setpoint.KubeObject");
      const declared = new Map(members.map((member) => [member.name, member]));
      const head = envelope("string", "string", true).map((member) => {
        const given = member.name === "metadata" ? undefined : declared.get(member.name);
        return given ? { ...given, alwaysRead: true, mustBeWritten: !given.doc.tag } : member;
      });
      members = [...head, ...own];
    }
    if (members.length > 0) return { is: "struct", struct: this.#struct(schema, place, members) };
    if (isRecord(values)) return { is: "map", of: this.#shape(values, inner("{}")) };
    // An interface, such as PodSpec, fits `object` and does not fit an index signature.
    if (this.#isOpen(schema)) return plain("{ readonly [key: string]: unknown }", "object");
    return { is: "map", of: plain("never") };
  }

  #isOpen(schema: Schema): boolean {
    return Boolean(this.#served.keepsUnknown || schema[PRESERVE] || schema.additionalProperties);
  }

  #members(schema: Schema, { path, depth }: Place): Member[] {
    const required = new Set(schema.required as unknown[] | undefined);
    return Object.entries(schema.properties ?? {})
      .sort(([a], [b]) => byText(a, b))
      .map(([name, given]): Member => {
        const place = { path: `${path}.${name}`, depth: depth + 1, word: pascalCase(name) || "Field" };
        const shape = this.#shape(given, place);
        const { description, default: fallback } = (given ?? {}) as Schema;
        const defaulted = fallback != null;
        const tag = defaulted
          ? ({ name: "default", text: stringifyJson(sortedKeys(fallback)) } as const)
          : undefined;
        return {
          name,
          shape,
          doc: { text: textOf(description), tag },
          alwaysRead: defaulted || required.has(name),
          mustBeWritten: !defaulted && required.has(name),
        };
      });
  }

  #struct(schema: Schema, { word }: Place, members: readonly Member[]): Struct {
    const open = this.#isOpen(schema);
    const description = textOf(schema.description);
    const key = JSON.stringify([word, open, members], (name, value) =>
      name === "struct" ? value.id : value,
    );
    const struct = this.#structs.get(key) ?? {
      id: this.#structs.size,
      word,
      description,
      members,
      open,
      differs: members.some(differs),
    };
    if (struct.description !== description) struct.description = undefined;
    this.#structs.set(key, struct);
    return struct;
  }

  /** Refuses what would otherwise give a wrong type without a word. */
  #checked(given: unknown, { path, depth }: Place): Schema {
    const refuse = (problem: string): never =>
      this.#served.refuse(`the schema${path && ` of ${oneLine(path, 120)}`} ${problem}`);
    if (depth > MAX_DEPTH) refuse(`is nested more than ${MAX_DEPTH} deep: flatten it`);
    const schema = given ?? {};
    if (!isRecord(schema)) return refuse(`is ${shown(schema)}: give a mapping, such as "type: string"`);
    const { type, properties, $ref } = schema;
    if (type != null && !SCALARS.has(type) && type !== "object" && type !== "array")
      refuse(`has the type ${shown(type)}: use object, array, string, integer, number or boolean`);
    if ($ref != null) refuse("has a $ref, which a CRD cannot hold: put what it refers to in its place");
    if (!isRecord(properties ?? {}))
      refuse('has "properties" that are not a mapping: check their indentation');
    for (const list of ["required", "enum"]) {
      if (!Array.isArray(schema[list] ?? [])) refuse(`has ${shown(schema[list])} for "${list}": give a list`);
    }
    for (const flag of ["nullable", PRESERVE, EMBEDDED, INT_OR_STRING]) {
      if (typeof (schema[flag] ?? false) !== "boolean")
        refuse(`has ${shown(schema[flag])} for "${flag}": give true or false, without quotes`);
    }
    return schema;
  }
}

function isEnvelope(name: string): boolean {
  return name === "apiVersion" || name === "kind" || name === "metadata";
}

/** The fields that every object has, whatever its schema says of them. */
function envelope(apiVersion: string, kind: string, mustBeWritten: boolean): Member[] {
  return [
    { name: "apiVersion", shape: plain(apiVersion), doc: {}, alwaysRead: true, mustBeWritten },
    { name: "kind", shape: plain(kind), doc: {}, alwaysRead: true, mustBeWritten },
    {
      name: "metadata",
      shape: plain("setpoint.ObjectMeta"),
      doc: {},
      alwaysRead: false,
      mustBeWritten: false,
    },
  ];
}

/** The enum as a union, if a literal type can hold each of its values. */
function choicesOf(schema: Schema): string | undefined {
  const values = ((schema.enum ?? []) as unknown[]).filter((value) => value !== null);
  const isLiteral = (value: unknown): value is string | number | boolean =>
    typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  return values.length > 0 && values.every(isLiteral)
    ? [...new Set(values.map(literal))].join(" | ")
    : undefined;
}

/** How int-or-string was spelled before it had a flag. */
function scalarAlternatives({ anyOf, oneOf }: Schema): string | undefined {
  const branches = anyOf ?? oneOf;
  if (!Array.isArray(branches) || branches.length === 0) return undefined;
  const types = branches.map((branch: unknown) => isRecord(branch) && SCALARS.get(branch.type));
  return types.every(Boolean) ? [...new Set(types)].join(" | ") : undefined;
}

function textOf(description: unknown): string | undefined {
  return typeof description === "string" && description.trim() ? description : undefined;
}

/** The server sorts keys, and a file need not: both must give the same text. */
function sortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortedKeys);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => byText(a, b));
  return Object.fromEntries(entries.map(([key, item]) => [key, sortedKeys(item)]));
}

/** Good enough for a type's name: "Policies" holds a "Policy". */
function singular(word: string): string {
  if (/(ss|us|is|tls|dns|fs|series|alias)$/i.test(word) || word.length < 3) return word;
  if (/(ss|x|ch|sh|status|alias)es$/i.test(word) && !/caches$/i.test(word)) return word.slice(0, -2);
  return word.replace(/ies$/, "y").replace(/s$/, "");
}
