import { createReadStream } from "node:fs";
import { messageOf } from "../wire/errors.ts";
import { decodeText } from "../wire/text.ts";
import { ConfigError } from "./errors.ts";

const MAX_BYTES = 16 * 2 ** 20;

const PROBLEMS: Readonly<Record<string, string>> = {
  EACCES: "permission is denied",
  EISDIR: "it is a folder",
};

/** The text of a kubeconfig, token or certificate file, or `undefined` if there is no such file. */
export async function readIfPresent(path: string): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  try {
    // A stream, since the path may be a pipe such as <(command), which has no size.
    for await (const chunk of createReadStream(path, { end: MAX_BYTES })) chunks.push(chunk as Buffer);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    const problem = PROBLEMS[code] ?? messageOf(error);
    throw new ConfigError(`Cannot read ${path} (${problem}): check the path and its permissions.`);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > MAX_BYTES) throw new ConfigError(`${path} is larger than 16 MiB: check the path.`);
  try {
    return decodeText(bytes, path);
  } catch (error) {
    throw new ConfigError(messageOf(error));
  }
}

/** The text of a token, certificate or key file, which must exist and hold something. */
export async function readCredentialFile(path: string, source: string): Promise<string> {
  const text = await readIfPresent(path);
  if (text?.trim()) return text;
  const problem = text === undefined ? "does not exist" : "is empty";
  throw new ConfigError(`${path}, which ${source} needs, ${problem}: restore the file or correct its path.`);
}
