import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import { gunzipSync } from "node:zlib";
import { unpackTar } from "modern-tar";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import type { Workspace } from "./programs.ts";

/** A chart cannot be read or rendered. */
export class ChartError extends SetpointError {
  override name = "ChartError";
}

type Files = Map<string, Uint8Array>;

/** A chart in memory, which therefore cannot change under a release, or lead to other files. */
export interface ChartFiles {
  /** By their paths in the chart. */
  readonly files: ReadonlyMap<string, Uint8Array>;
  /** The same, with each packed subchart opened as a folder of the archive's name. */
  readonly opened: ReadonlyMap<string, Uint8Array>;
}

const MAX_FILES = 5000;
const MAX_MIB = 64;
const MAX_DEPTH = 32;
const SUBCHART_ARCHIVE = /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
/** Helm reads these as text, but only as UTF-8. */
const TEXT = /(^|\/)(Chart\.yaml|values\.yaml|values\.schema\.json)$|(^|\/)templates\/.*\.(ya?ml|tpl|txt)$/;

/** Reads a chart's folder or archive. It refuses a link or a schema that points outside the chart. */
export async function readChart(path: string): Promise<ChartFiles> {
  const reader = new Reader(basename(path));
  let files: Files;
  try {
    const root = await realpath(path);
    const { size } = await stat(root);
    if ((await stat(root)).isDirectory()) files = await reader.folder(root);
    else {
      reader.count(size);
      files = await reader.archive(await readFile(root));
    }
    if (!files.has("Chart.yaml")) reader.refuse("has no Chart.yaml: name the folder that holds it");
    for (const [name, bytes] of files) if (TEXT.test(name)) files.set(name, asUtf8(bytes, name));
    const opened = await reader.open(files, 0);
    for (const [name, bytes] of opened)
      if (basename(name) === "values.schema.json") demandLocalSchema(reader, name, bytes);
    return { files, opened };
  } catch (error) {
    if (error instanceof ChartError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return reader.refuse("does not exist, or has a broken link: correct its path");
    return reader.refuse(`cannot be read (${oneLine(messageOf(error))}): give a chart's folder or .tgz`);
  }
}

/** Copies a chart into a workspace, and resolves to its path there. */
export async function writeChart(work: Workspace, { files }: Pick<ChartFiles, "files">): Promise<string> {
  const folder = `chart-${crypto.randomUUID()}`;
  for (const [name, bytes] of files) await work.write(`${folder}/${name}`, bytes);
  return join(work.path, folder);
}

function asUtf8(bytes: Uint8Array, name: string): Uint8Array {
  return bytes[0] === 0xef || (bytes[0] ?? 0) >= 0xfe ? Buffer.from(decodeText(bytes, name)) : bytes;
}

/** Helm would fetch whatever a schema refers to, from the disk or the network. */
function demandLocalSchema(reader: Reader, name: string, bytes: Uint8Array): void {
  const text = decodeText(bytes, name);
  if (text.trim() === "") return;
  try {
    JSON.parse(text, (key, value: unknown) => {
      if (typeof value !== "string") return value;
      const isOutside =
        key === "$schema"
          ? !/^https?:\/\/json-schema\.org\/(schema|draft-0[467]\/schema|draft\/20(19-09|20-12)\/schema)#?$/.test(
              value,
            )
          : /^\$(ref|dynamicRef|recursiveRef)$/.test(key) && !value.startsWith("#");
      if (isOutside)
        reader.refuse(`refers to ${oneLine(value, 100)} in ${name}: copy that schema into the file`);
      return value;
    });
  } catch (error) {
    if (error instanceof ChartError) throw error;
    reader.refuse(`has a ${name} that is not JSON (${oneLine(messageOf(error), 100)}): correct it`);
  }
}

class Reader {
  readonly #name: string;
  #count = 0;
  #room = MAX_MIB * 2 ** 20;

  constructor(name: string) {
    this.#name = name;
  }

  refuse(problem: string): never {
    throw new ChartError(`The chart ${this.#name} ${problem}.`);
  }

  count(size: number): void {
    this.#room -= size;
    if (++this.#count > MAX_FILES || this.#room < 0) this.#refuseSize();
  }

  async folder(root: string, inner = "", files: Files = new Map()): Promise<Files> {
    if (inner.split("/").length > MAX_DEPTH) this.#refuseDepth();
    for (const entry of (await readdir(join(root, inner))).sort()) {
      if (entry === ".git") continue;
      const name = inner + entry;
      const real = await realpath(join(root, name));
      if (!real.startsWith(root + sep))
        this.refuse(`has a link, ${oneLine(name, 100)}, that leads out of it: copy the file in`);
      const found = await stat(real);
      this.count(found.size);
      if (found.isDirectory()) await this.folder(root, `${name}/`, files);
      else if (found.isFile()) files.set(name, await readFile(real));
    }
    return files;
  }

  async archive(packed: Uint8Array): Promise<Files> {
    const files: Files = new Map();
    for (const { header, data = new Uint8Array() } of await unpackTar(this.#gunzip(packed))) {
      this.count(data.length);
      if (header.type !== "file") continue;
      const [, ...steps] = header.name.split(/[/\\]/).filter((step) => step !== "");
      if (steps.includes(".."))
        this.refuse(`holds ${oneLine(header.name, 100)}, which leads out of it: pack it again`);
      const name = steps.filter((step) => step !== ".").join("/");
      if (name !== "") files.set(name, data);
    }
    return files;
  }

  async open(files: Files, depth: number): Promise<Files> {
    if (depth > MAX_DEPTH) this.#refuseDepth();
    const opened: Files = new Map();
    for (const [name, bytes] of files) {
      if (!SUBCHART_ARCHIVE.test(name)) opened.set(name, bytes);
      else
        for (const [inner, data] of await this.open(await this.archive(bytes), depth + 1))
          opened.set(`${name}/${inner}`, data);
    }
    return opened;
  }

  #gunzip(packed: Uint8Array): Uint8Array {
    try {
      return gunzipSync(packed, { maxOutputLength: this.#room + 1 });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") this.#refuseSize();
      throw error;
    }
  }

  #refuseSize(): never {
    this.refuse(`has more than ${MAX_FILES} files or ${MAX_MIB} MiB: remove what it does not need`);
  }

  #refuseDepth(): never {
    this.refuse(`is nested more than ${MAX_DEPTH} deep: look for a link that loops`);
  }
}
