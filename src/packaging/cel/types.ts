/** A CEL type, such as `list(string)`. An object's name holds its path, since no two objects share a type. */
export interface Type {
  readonly name: string;
  readonly of: readonly Type[];
  readonly fields?: ReadonlyMap<string, Type>;
}

export function typeOf(name: string, ...of: Type[]): Type {
  return { name, of };
}

export const BOOL = typeOf("bool");
export const INT = typeOf("int");
export const STRING = typeOf("string");
/** Known only at run time. */
export const DYN = typeOf("dyn");
/** Not yet decided, as the items of `[]` are. */
export const FREE = typeOf("?");

const NEVER_NULL = ["bool", "int", "uint", "double", "string", "bytes", "list", "map", "type"];
const FIXED_SIZE = ["bool", "int", "uint", "double", "duration", "timestamp"];

export function isOpen({ name }: Type): boolean {
  return name === DYN.name || name === FREE.name;
}

export function hasFixedSize({ name, of: [inner] }: Type): boolean {
  return name === "optional" && inner ? hasFixedSize(inner) : FIXED_SIZE.includes(name);
}

export function nameOf({ name, of }: Type): string {
  return of.length > 0 ? `${name}(${of.map(nameOf).join(", ")})` : name;
}

/** The type that values of both have, if CEL lets them mix. */
export function joined(a: Type, b: Type): Type | undefined {
  if (a.name === FREE.name || b.name === DYN.name) return b;
  if (isOpen(a) || isOpen(b)) return a;
  if (a.name === "null" || b.name === "null") {
    const other = a.name === "null" ? b : a;
    return NEVER_NULL.includes(other.name) ? undefined : other;
  }
  if (a.name !== b.name) return undefined;
  const of = a.of.map((inner, at) => joined(inner, b.of[at] ?? FREE));
  return of.every((inner) => inner !== undefined) ? { ...a, of } : undefined;
}

const isParameter = ({ name }: Type): boolean => /^[A-Z]$/.test(name);

/** Whether an argument suits a parameter. Type parameters, such as `A`, are bound on the way. */
export function suits(parameter: Type, argument: Type, bound: Map<string, Type>): boolean {
  if (isParameter(parameter)) {
    const both = joined(bound.get(parameter.name) ?? FREE, argument);
    if (both) bound.set(parameter.name, both);
    return both !== undefined;
  }
  if (parameter.of.length === 0 || parameter.name !== argument.name)
    return joined(parameter, argument) !== undefined;
  return parameter.of.every((inner, at) => suits(inner, argument.of[at] ?? FREE, bound));
}

export function substituted(type: Type, bound: ReadonlyMap<string, Type>): Type {
  if (isParameter(type)) return bound.get(type.name) ?? FREE;
  return { ...type, of: type.of.map((inner) => substituted(inner, bound)) };
}

/** Reads types written as `string map<A,list<int>>`. */
export function readTypes(text: string): Type[] {
  const open: Type[][] = [[]];
  for (const [token] of text.matchAll(/\w+|[<>]/g)) {
    if (token === "<") open.push(open.at(-1)?.at(-1)?.of as Type[]);
    else if (token === ">") open.pop();
    else open.at(-1)?.push(typeOf(token));
  }
  return open[0] ?? [];
}
