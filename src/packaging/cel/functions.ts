// The functions that Kubernetes 1.34 offers to a CRD's rules, and what its estimate charges for each.
import { readTypes, type Type } from "./types.ts";

/** The size of a value that the server knows nothing about. */
export const UNBOUNDED = 2 ** 64;

/** What a price can depend on. A method's receiver is its first argument. */
export interface Operand {
  readonly type: Type;
  size(): number;
  /** The size of a list's items, as the schema gives it. */
  itemSize(): number;
  readonly literal?: unknown;
}

type Price = (a: Operand, b: Operand, c: Operand | undefined) => { cost: number; size?: number };

export interface Overload {
  readonly parameters: readonly Type[];
  readonly result: Type;
  readonly price: Price;
}

const scan = (size: number): number => Math.ceil(size * 0.1);
const isText = (type: Type | undefined): boolean => type?.name === "string" || type?.name === "bytes";
const leastOf = (operand: Operand | undefined): number =>
  typeof operand?.literal === "string" ? operand.size() : 0;

const flat: Price = () => ({ cost: 1 });
const free: Price = () => ({ cost: 0 });
const scanned: Price = (a) => ({ cost: scan(a.size()) });
const copied: Price = (a) => ({ cost: scan(a.size()), size: a.size() });
const compared: Price = (a, b) => ({ cost: scan(Math.min(a.size(), b.size())) });
const equated: Price = (a, b, c) =>
  /^[A-Z]/.test(a.type.name) && a.type.name === b.type.name ? { cost: 1 } : compared(a, b, c);
const concatenated: Price = (a, b) => ({ cost: scan(a.size() + b.size()), size: a.size() + b.size() });
const matched: Price = (a, b) => ({ cost: scan(a.size() + 1) * Math.ceil(b.size() * 0.25), size: a.size() });
const crossed =
  (times: number): Price =>
  (a, b) => ({ cost: 1 + times * a.size() * b.size() });
const traversed: Price = (a) => {
  if (a.type.name !== "list") return { cost: scan(a.size()) };
  return { cost: a.size() * (isText(a.type.of[0]) ? 1 + scan(a.itemSize()) : 1) };
};
const replaced: Price = (a, b, c) => {
  const [size, shortest, longest] = [a.size(), leastOf(b), c?.size() ?? 0];
  const grown = shortest === 0 ? size + (size + 1) * longest : Math.ceil(size / shortest) * longest;
  return { cost: Math.ceil(size * 0.2), size: shortest > 0 && longest <= shortest ? size : grown };
};
const split: Price = (a, _, limit) => ({
  cost: Math.ceil(a.size() * 0.2),
  size: typeof limit?.literal === "bigint" ? Number(limit.literal) : a.size(),
});
const joinedUp =
  (separated: boolean): Price =>
  (a, b) => {
    const items = a.type.name === "list" ? a.size() * a.itemSize() : 0;
    const size = items + (separated ? Math.max(0, a.size() - 1) * b.size() : 0);
    return { cost: scan(size), size };
  };

const each = (types: string, signature: string): string =>
  types
    .split(" ")
    .map((type) => signature.replaceAll("$", type))
    .join(" | ");
const NUMBERS = "int uint double";
const ORDERED = `${NUMBERS} bool duration timestamp string bytes`;
const CLOCK = ".getHours .getMinutes .getSeconds .getMilliseconds";
const FORMATS =
  "dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix labelValue uri uuid byte date datetime";

/** Names (a method's starts with a dot), signatures as "parameters : result", and the price if it is not 1. */
const TABLE: readonly (readonly [string, string, Price?])[] = [
  ["== !=", "A A : bool", equated],
  ["< <= > >=", each(NUMBERS, "$ int : bool | $ uint : bool | $ double : bool")],
  ["< <= > >=", each("bool duration timestamp", "$ $ : bool")],
  ["< <= > >=", each("string bytes", "$ $ : bool"), compared],
  ["&& ||", "bool bool : bool", free],
  ["!_", "bool : bool"],
  ["-_", "int : int | double : double"],
  ["+ - * /", each(NUMBERS, "$ $ : $")],
  ["%", each("int uint", "$ $ : $")],
  ["+ -", "duration duration : duration | timestamp duration : timestamp"],
  ["+", "duration timestamp : timestamp"],
  ["-", "timestamp timestamp : duration"],
  ["+", each("string bytes", "$ $ : $"), concatenated],
  ["+", "list<A> list<A> : list<A>", (a, b) => ({ cost: 1, size: a.size() + b.size() })],
  ["in", "A list<A> : bool", (_, list) => ({ cost: list.size() })],
  ["in", "A map<A,B> : bool"],
  ["[]", "list<A> int : A | map<A,B> A : B"],
  ["[] [?]", "optional<list<A>> int : optional<A> | optional<map<A,B>> A : optional<B>"],
  ["[?]", "list<A> int : optional<A> | map<A,B> A : optional<B>"],
  ["size .size", each("string bytes list<A> map<A,B>", "$ : int")],
  ["type", "A : type"],
  ["dyn", "A : dyn", (a) => ({ cost: 1, size: a.size() })],
  ["bool", each("bool string", "$ : bool")],
  ["int", each(`${NUMBERS} string duration timestamp`, "$ : int")],
  ["uint", each(`${NUMBERS} string`, "$ : uint")],
  ["double", each(`${NUMBERS} string`, "$ : double")],
  ["string", each(`${NUMBERS} bool string duration timestamp IP CIDR`, "$ : string")],
  ["string", "bytes : string", copied],
  ["bytes", "bytes : bytes"],
  ["bytes", "string : bytes", (a) => ({ cost: scan(a.size()), size: a.size() * 4 })],
  ["duration", each("duration string int", "$ : duration")],
  ["timestamp", each("timestamp string int", "$ : timestamp")],
  [CLOCK, "duration : int"],
  [
    `${CLOCK} .getFullYear .getMonth .getDate .getDayOfMonth .getDayOfWeek .getDayOfYear`,
    "timestamp : int | timestamp string : int",
  ],

  [".contains", "string string : bool", (a, b) => ({ cost: scan(a.size()) * scan(b.size()) })],
  [".startsWith .endsWith", "string string : bool", (_, affix) => ({ cost: scan(affix.size()) })],
  [".matches", "string string : bool", matched],
  ["matches", "string string : bool"],
  [".find", "string string : string", matched],
  [".findAll", "string string : list<string> | string string int : list<string>", matched],
  [".charAt", "string int : string"],
  [".indexOf .lastIndexOf", "string string : int | string string int : int | list<A> A : int", traversed],
  [".lowerAscii .upperAscii .trim", "string : string", copied],
  [".substring", "string int : string | string int int : string", copied],
  [".replace", "string string string : string | string string string int : string", replaced],
  [".split", "string string : list<string> | string string int : list<string>", split],
  [".join", "list<string> : string", joinedUp(false)],
  [".join", "list<string> string : string", joinedUp(true)],
  [".format", "string list<A> : string", scanned],
  ["strings.quote", "string : string", (a) => ({ cost: scan(a.size()), size: a.size() * 2 + 2 })],

  [".isSorted", each(ORDERED, "list<$> : bool"), traversed],
  [".min .max", each(ORDERED, "list<$> : $"), traversed],
  [".sum", each(`${NUMBERS} duration`, "list<$> : $"), traversed],
  ["sets.contains sets.intersects", "list<A> list<A> : bool", crossed(1)],
  ["sets.equivalent", "list<A> list<A> : bool", crossed(2)],

  ["optional.of optional.ofNonZeroValue", "A : optional<A>"],
  ["optional.none", ": optional<A>"],
  ["optional.unwrap .unwrapOpt", "list<optional<A>> : list<A>"],
  [".first .last", "list<A> : optional<A>"],
  [".hasValue", "optional<A> : bool"],
  [".value", "optional<A> : A"],
  [".or", "optional<A> optional<A> : optional<A>"],
  [".orValue", "optional<A> A : A"],

  ["url", "string : URL", copied],
  ["isURL", "string : bool"],
  [".getScheme .getHost .getHostname .getPort .getEscapedPath", "URL : string"],
  [".getQuery", "URL : map<string,list<string>>"],
  ["quantity", "string : Quantity", scanned],
  ["isQuantity isIP isCIDR", "string : bool", scanned],
  [".isInteger", "Quantity : bool"],
  ["sign .sign .asInteger", "Quantity : int"],
  [".asApproximateFloat", "Quantity : double"],
  [".add .sub", "Quantity Quantity : Quantity | Quantity int : Quantity"],
  [".isGreaterThan .isLessThan", each("Quantity Semver", "$ $ : bool")],
  [".compareTo", each("Quantity Semver", "$ $ : int")],
  ["semver", "string : Semver | string bool : Semver", scanned],
  ["isSemver", "string : bool | string bool : bool", scanned],
  [".major .minor .patch", "Semver : int"],
  ["ip", "string : IP", scanned],
  ["ip.isCanonical", "string : bool", (a) => ({ cost: Math.ceil(a.size() * 0.2) })],
  [".family", "IP : int"],
  [".isUnspecified .isLoopback .isLinkLocalMulticast .isLinkLocalUnicast .isGlobalUnicast", "IP : bool"],
  ["cidr", "string : CIDR", scanned],
  [".containsIP", "CIDR IP : bool", () => ({ cost: 4 })],
  [".containsIP", "CIDR string : bool", (_, text) => ({ cost: 4 + scan(text.size()) })],
  [".containsCIDR", "CIDR CIDR : bool", () => ({ cost: 7 })],
  [".containsCIDR", "CIDR string : bool", (_, text) => ({ cost: 7 + scan(text.size()) })],
  [".ip", "CIDR : IP"],
  [".masked", "CIDR : CIDR"],
  [".prefixLength", "CIDR : int"],
  ["format.named", "string : optional<Format>"],
  [FORMATS.replace(/\w+/g, "format.$&"), ": Format"],
  [".validate", "Format string : optional<list<string>>", (_, text) => ({ cost: scan(text.size()) * 32 })],
];

/** The overloads of each function, by name. */
export function functions(): ReadonlyMap<string, readonly Overload[]> {
  const table = new Map<string, Overload[]>();
  for (const [names, signatures, price = flat] of TABLE) {
    const overloads = signatures.split("|").map((signature): Overload => {
      const parameters = readTypes(signature);
      return { result: parameters.pop() as Type, parameters, price };
    });
    for (const name of names.split(" ")) table.set(name, [...(table.get(name) ?? []), ...overloads]);
  }
  return table;
}
