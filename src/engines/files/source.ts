// Users' files, read so that every complaint names the file, the line and the key.
import { readFileSync, statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { type core, safeParse } from "zod";
import { pathTo } from "../../schema/node.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import { readDocuments } from "../../wire/yaml.ts";
import { MAX_MIB } from "../../wire/yaml-limits.ts";
import type { FieldPath } from "../../wire/yaml-places.ts";
import { complaintOf, wording } from "./complaints.ts";

/** A value, and where it was written. */
export interface Source {
  readonly value: unknown;
  readonly file: string;
  /** The value at these keys and indexes, which is `undefined` if there is none. */
  at(...path: FieldPath): Source;
  /** The entries of a list. */
  items(): Source[];
  /** Throws "file:line: path <problem>.", so the problem starts with a verb and ends with the remedy. */
  refuse(problem: string): never;
  /** The value as the schema reads it. With `z.strictObject`, an unsupported key is refused by name. */
  parse<Schema extends core.$ZodType>(schema: Schema): core.output<Schema>;
}

/** The path as a message shows it: from the working folder if it lies below that. */
export function shownFile(path: string): string {
  const below = relative(process.cwd(), path);
  return below.startsWith("..") || isAbsolute(below) ? path : below || ".";
}

/** A value that was read some other way, or stands for one that is absent. */
export function sourceOf(
  value: unknown,
  file: string,
  lineOf?: (path: FieldPath) => number,
  path: FieldPath = [],
): Source {
  const source: Source = {
    value,
    file,
    at: (...steps) => sourceOf(steps.reduce(stepInto, value), file, lineOf, [...path, ...steps]),
    items: () =>
      Array.isArray(value)
        ? value.map((_, index) => source.at(index))
        : source.refuse('must be a list: start each entry with "- "'),
    refuse(problem: string): never {
      const line = lineOf ? `:${lineOf(path)}` : "";
      const name = oneLine(path.reduce<string>(pathTo, "").replace(/^\./, "")) || "the document";
      throw new SetpointError(`${shownFile(file)}${line}: ${name} ${problem.replace(/\.$/, "")}.`);
    },
    parse<Schema extends core.$ZodType>(schema: Schema): core.output<Schema> {
      const result = safeParse(schema, value, { error: wording });
      if (result.success) return result.data;
      const { path, problem } = complaintOf(result.error.issues);
      return source.at(...path).refuse(problem);
    },
  };
  return source;
}

function stepInto(value: unknown, step: string | number): unknown {
  if (Array.isArray(value)) return typeof step === "number" ? value[step] : undefined;
  return isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

function bytesAt(file: string): Buffer {
  let problem: string;
  try {
    const stats = statSync(file);
    if (stats.isFile() && stats.size <= MAX_MIB * 2 ** 20) return readFileSync(file);
    problem = stats.isFile() ? `is larger than ${MAX_MIB} MiB: split it` : "is not a file: check the path";
  } catch (error) {
    problem =
      (error as NodeJS.ErrnoException).code === "ENOENT"
        ? "does not exist: check the path"
        : `cannot be read (${messageOf(error)}): check its permissions and its path`;
  }
  throw new SetpointError(`${shownFile(file)} ${problem}.`);
}

/** A file's text, however it was saved: with no byte order mark, and with plain line ends. */
export function readText(file: string): string {
  return decodeText(bytesAt(file), shownFile(file)).replace(/\r\n?/g, "\n");
}

/** The documents of a YAML or JSON file. Empty ones are left out. */
export function readSources(file: string): Source[] {
  return readDocuments(bytesAt(file), shownFile(file)).map((document) =>
    sourceOf(document.value, file, (path) => document.lineOf(path)),
  );
}

/** The only document of a file. An empty file gives `empty`, or is refused if there is none. */
export function readSource(file: string, empty?: unknown): Source {
  const [first, second] = readSources(file);
  if (second) second.refuse('is the second in its file: remove the "---" and join the two');
  if (first) return first;
  if (empty === undefined) throw new SetpointError(`${shownFile(file)} is empty: fill it in.`);
  return sourceOf(empty, file);
}
