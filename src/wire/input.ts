import type { Readable } from "node:stream";
import { messageOf, SetpointError } from "./errors.ts";
import { MAX_MIB } from "./yaml-limits.ts";

/** The bytes of a YAML or JSON input. It stops just past the limit, for the reader to refuse. */
export async function bytesOf(stream: Readable, source: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_MIB * 2 ** 20) break;
    }
  } catch (error) {
    throw new SetpointError(
      `Cannot read ${source} (${messageOf(error)}): check its permissions and its path.`,
    );
  }
  return Buffer.concat(chunks);
}
