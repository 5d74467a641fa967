import { messageOf, SetpointError } from "./errors.ts";
import { endOfJsonString, parseJson } from "./json.ts";
import { isRecord, type UnknownObject } from "./object.ts";
import { decodeText, lineAt } from "./text.ts";
import { MAX_DEPTH, MAX_MIB, type Refuse, TOO_DEEP } from "./yaml-limits.ts";
import { type FieldPath, lineFinder, offsetFinder } from "./yaml-places.ts";
import { parseSyntax } from "./yaml-syntax.ts";
import { type Expansion, ValueBuilder } from "./yaml-values.ts";

export { writeYaml } from "./yaml-write.ts";

interface Located {
  readonly value: unknown;
  /** Where a field is in the text, or else the nearest one above it. */
  offsetOf(path: FieldPath): number;
  /** Throws an error that names the document's first line. */
  refuse(problem: string): never;
}

/** A document, and where its parts were written. */
export interface SourceDocument {
  readonly value: unknown;
  /** Its Kubernetes objects, each with the way to it. Throws if it is neither an object nor a list. */
  objects(): { object: UnknownObject; path: FieldPath }[];
  /** The line of a field, or else of the nearest one above it. */
  lineOf(path: FieldPath): number;
}

/** Files that were joined with `cat` have a byte order mark at the start of each. */
const SEPARATOR = /(?<=^|\n)\uFEFF?---[ \t]*(?:#[^\n]*)?\n\uFEFF?/g;
const CONTROL = /[^\P{Cc}\t\n]/u;

/** The documents of a YAML or JSON file, as kubectl reads them. Empty ones are left out. */
export function readYaml(input: string | Uint8Array, source: string): unknown[] {
  return readDocuments(input, source).map(({ value }) => value);
}

/** The Kubernetes objects of a YAML or JSON file. A list gives its items. */
export function readObjects(input: string | Uint8Array, source: string): UnknownObject[] {
  return readDocuments(input, source).flatMap((document) => document.objects().map(({ object }) => object));
}

function objectsIn(
  value: unknown,
  what: string,
  document: Located,
  path: FieldPath,
): ReturnType<SourceDocument["objects"]> {
  if (!isRecord(value)) {
    return document.refuse(`${what} is not a Kubernetes object: give a mapping with apiVersion and kind`);
  }
  const { apiVersion, kind, items = [], metadata } = value;
  // A custom kind's name may end in List too, but only an object has a name.
  const isNamed = isRecord(metadata) && Boolean(metadata.name ?? metadata.generateName);
  if (
    kind === "List" ||
    (typeof kind === "string" && kind.endsWith("List") && "items" in value && !isNamed)
  ) {
    if (items !== null && !Array.isArray(items)) {
      return document.refuse(`the items of ${what} are not a list: start each with "- "`);
    }
    // The server leaves apiVersion and kind out of the items of, say, a PodList.
    const implied = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
    return (items ?? []).flatMap((item: unknown, index) =>
      objectsIn(isRecord(item) ? { ...implied, ...item } : item, `item ${index + 1} of ${what}`, document, [
        ...path,
        "items",
        index,
      ]),
    );
  }
  for (const field of ["apiVersion", "kind"]) {
    if (typeof value[field] !== "string" || !value[field])
      document.refuse(`${what} has no ${field}: add one`);
  }
  if (metadata != null && !isRecord(metadata)) {
    document.refuse(`the metadata of ${what} is not a mapping: check its indentation`);
  }
  for (const field of ["name", "namespace"]) {
    if (isRecord(metadata) && typeof (metadata[field] ?? "") !== "string") {
      document.refuse(`the ${field} of ${what} is not text: put it in quotes`);
    }
  }
  return [{ object: value as UnknownObject, path }];
}

/** As `readYaml`, for a reader that reports lines. */
export function readDocuments(input: string | Uint8Array, source: string): SourceDocument[] {
  if (Buffer.byteLength(input) > MAX_MIB * 2 ** 20) {
    throw new SetpointError(`${source} is larger than ${MAX_MIB} MiB: split it into several files.`);
  }
  const lines = decodeText(input, source).replace(/\r\n?/g, "\n");
  const text = lines.endsWith("\n") ? lines : `${lines}\n`;
  const refuse: Refuse = (offset, problem) => {
    const at = Math.min(offset, text.length - 1);
    const line = text.slice(text.lastIndexOf("\n", at - 1) + 1, text.indexOf("\n", at));
    // Text copied from a web page has these, and they look like the spaces that YAML needs.
    const hint = /(^ *|[:-])\u00A0/.test(line) ? " This line has a no-break space: type a plain one." : "";
    throw new SetpointError(`${source}:${lineAt(text, at)}: ${problem}.${hint}`);
  };
  const expansion: Expansion = { values: 0, characters: 0 };
  const documents: SourceDocument[] = [];
  const lineOf = lineFinder(text);
  let start = 0;
  const readUpTo = (end: number): void => {
    const offset = start;
    for (const document of readPart(text.slice(start, end), expansion, from(start, refuse))) {
      if (document.value === null) continue;
      documents.push({
        value: document.value,
        objects: () => objectsIn(document.value, "the document", document, []),
        lineOf: (path) => lineOf(offset + document.offsetOf(path)),
      });
    }
  };
  for (const separator of text.matchAll(SEPARATOR)) {
    readUpTo(separator.index);
    start = separator.index + separator[0].length;
  }
  readUpTo(text.length);
  return documents;
}

function from(start: number, refuse: Refuse): Refuse {
  return (offset, problem) => refuse(start + offset, problem);
}

/** Reads the text between two separators: JSON objects for as long as there are any, then YAML. */
function* readPart(text: string, expansion: Expansion, refuse: Refuse): Generator<Located> {
  const content = /[^ \t\n\uFEFF]/g;
  let read = 0;
  for (;;) {
    content.lastIndex = read;
    const start = content.exec(text)?.index;
    if (start === undefined) return;
    const json = text[start] === "{" ? readJson(text, start, read > 0, refuse) : undefined;
    if (!json) break;
    const offsetOf = offsetFinder(text.slice(start, json.end), 0, start);
    yield { value: json.value, offsetOf, refuse: (problem) => refuse(start, problem) };
    read = json.end;
  }
  const [yaml, refuseInYaml] = [text.slice(read), from(read, refuse)];
  const control = yaml.search(CONTROL);
  if (control >= 0)
    refuseInYaml(control, "there is a control character: remove it, or escape it in double quotes");
  for (const [index, { contents }] of parseSyntax(yaml, refuseInYaml).entries()) {
    const value = new ValueBuilder(expansion, refuseInYaml).value(contents);
    const start = contents?.range[0] ?? 0;
    yield {
      value,
      offsetOf: offsetFinder(yaml, index, read),
      refuse: (problem) => refuseInYaml(start, problem),
    };
  }
}

function readJson(
  text: string,
  start: number,
  followsJson: boolean,
  refuse: Refuse,
): { value: unknown; end: number } | undefined {
  const token = /["[\]{}]/g;
  token.lastIndex = start;
  let depth = 0;
  do {
    const match = token.exec(text);
    if (!match) return undefined;
    if (match[0] === '"') token.lastIndex = endOfJsonString(text, match.index);
    else depth += "[{".includes(match[0]) ? 1 : -1;
    if (depth > MAX_DEPTH) refuse(match.index, TOO_DEEP);
  } while (depth > 0);
  try {
    return { value: parseJson(text.slice(start, token.lastIndex)), end: token.lastIndex };
  } catch (error) {
    if (followsJson) {
      const position = Number(/at position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
      refuse(start + position, "this is not JSON, like the objects before it: check its commas and quotes");
    }
    // It may be YAML's flow style. If it is not, the YAML parser names the line.
    return undefined;
  }
}
