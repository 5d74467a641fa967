import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import { environment } from "../../client/environment.ts";
import type { Bytes } from "../../packaging/oci/content.ts";
import { bodyOf, send, Unreachable } from "../../packaging/oci/http.ts";
import { SetpointError } from "../../wire/errors.ts";
import { type SourceOptions, sourceName } from "./source.ts";

const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 5;

/** Saves what the URL serves, and gives its digest. */
export async function download(
  address: string,
  file: string,
  maxBytes: number,
  options: SourceOptions,
): Promise<string> {
  const name = sourceName({ url: address });
  try {
    const { response, url } = await get(address, name, options);
    if (Number(response.headers["content-length"]) > maxBytes) {
      response.destroy();
      throw tooLarge(name, maxBytes);
    }
    return await save(bodyOf(response, url), file, maxBytes, name);
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    const remedy = /CERT|SIGNATURE/.test(error.code)
      ? "name its certificate authority's file in NODE_EXTRA_CA_CERTS"
      : "check the URL, the network and HTTPS_PROXY";
    throw new SetpointError(`Cannot fetch ${name} (${error.reason}): ${remedy}.`);
  }
}

async function get(
  address: string,
  name: string,
  options: SourceOptions,
): Promise<{ response: IncomingMessage; url: URL }> {
  const { env = environment(), silenceMs = 60_000, signal, guard } = options;
  let url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol))
    throw new SetpointError("The URL is not valid: write one such as https://example.com/catalog.json.");
  if (url.username || url.password)
    throw new SetpointError(
      `The URL of ${name} holds a login, which is not sent: keep private content in a registry.`,
    );
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await send({ method: "GET", url }, { env, silenceMs, signal, guard });
    const { statusCode = 0, headers } = response;
    if (statusCode === 200) return { response, url };
    response.destroy();
    if (!REDIRECTS.includes(statusCode) || !headers.location)
      throw new SetpointError(`Cannot fetch ${name} (${statusCode}): check the URL, or try again later.`);
    const next: URL | undefined = URL.canParse(headers.location, url.href)
      ? new URL(headers.location, url)
      : undefined;
    if (!next || !["https:", url.protocol].includes(next.protocol))
      throw new SetpointError(
        `${name} redirects to an address that is not HTTPS: have its owner correct that.`,
      );
    url = next;
  }
  throw new SetpointError(`${name} redirects more than ${MAX_REDIRECTS} times: give the final URL.`);
}

/** Writes the bytes to a new file, and gives their digest. */
export async function save(bytes: Bytes, file: string, maxBytes: number, name: string): Promise<string> {
  const hash = createHash("sha256");
  let size = 0;
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge(name, maxBytes);
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(file, { flags: "wx" }));
  return `sha256:${hash.digest("hex")}`;
}

export function tooLarge(name: string, maxBytes: number): SetpointError {
  return new SetpointError(`${name} is larger than ${Math.ceil(maxBytes / 2 ** 20)} MiB: use a smaller one.`);
}
