import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { encodingOf, oneLine } from "../../wire/text.ts";
import { readYaml } from "../../wire/yaml.ts";
import { filesIn, piecesOf } from "../sources/files.ts";
import { type Part, Splitter } from "./splitter.ts";

/** A document of a file-based catalog, or why one could not be read. */
export type Found = { readonly value: unknown; readonly place: string } | { readonly problem: string };

const MAX_DOCUMENT_MIB = 32;
const BOM = Buffer.from("\uFEFF");

/** The documents of a catalog's file or folder, one at a time. `name` stands for it in messages. */
export async function* documentsIn(path: string, name: string): AsyncGenerator<Found> {
  if (!statSync(path).isDirectory()) return yield* documentsOf(piecesOf(path), name);
  for (const file of filesIn(path, name)) yield* documentsOf(piecesOf(join(path, file)), oneLine(file, 200));
}

export async function* documentsOf(
  pieces: AsyncIterable<Buffer> | Iterable<Buffer>,
  file: string,
): AsyncGenerator<Found> {
  const splitter = new Splitter(MAX_DOCUMENT_MIB * 2 ** 20);
  let decoder: InstanceType<typeof TextDecoder> | null | undefined;
  for await (let piece of pieces) {
    if (decoder === undefined) {
      const encoding = encodingOf(piece);
      decoder = encoding === "UTF-8" ? null : new TextDecoder(encoding);
      if (piece.subarray(0, BOM.length).equals(BOM)) piece = piece.subarray(BOM.length);
    }
    if (decoder) piece = Buffer.from(decoder.decode(piece, { stream: true }));
    for (const part of splitter.push(piece)) yield* parse(part, file);
  }
  for (const part of splitter.end()) yield* parse(part, file);
}

function parse({ bytes, line, json }: Part, file: string): Found[] {
  const place = `${file}:${line}`;
  if (!bytes)
    return [
      { problem: `${place}: the document is larger than ${MAX_DOCUMENT_MIB} MiB: give its bundle an image.` },
    ];
  try {
    if (json && isUtf8(bytes)) return [{ value: JSON.parse(bytes.toString()), place }];
  } catch {
    // It may be YAML's flow style. If it is not, the YAML reader names the fault.
  }
  try {
    return readYaml(bytes, "").map((value) => ({ value, place }));
  } catch (error) {
    if (!(error instanceof SetpointError)) throw error;
    return [
      {
        problem:
          file + error.message.replace(/^:(\d+)/, (_, inner: string) => `:${line + Number(inner) - 1}`),
      },
    ];
  }
}
