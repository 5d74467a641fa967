import type { IncomingMessage } from "node:http";
import { messageOf } from "../../wire/errors.ts";
import { parseJson } from "../../wire/json.ts";
import { readYaml } from "../../wire/yaml.ts";
import { decodeProtobuf } from "./protobuf.ts";
import { type GatewayRequest, refusal } from "./request.ts";

/** The API server's own limit. */
const MAX_BODY_MIB = 3;
const PATCH_TYPES = new Map<string, GatewayRequest["patchType"]>([
  ["application/json-patch+json", "json"],
  ["application/merge-patch+json", "merge"],
  ["application/strategic-merge-patch+json", "strategic"],
  ["application/apply-patch+yaml", "apply"],
]);

/** What a request carries, as JSON. */
export async function readBody(
  incoming: IncomingMessage,
): Promise<Pick<GatewayRequest, "body" | "patchType">> {
  const type = (incoming.headers["content-type"] ?? "").replace(/\s*;.*/, "");
  const chunks: Buffer[] = [];
  let size = 0;
  // The rest of a long body is read and dropped, so that the sender hears the refusal.
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_MIB * 2 ** 20) chunks.push(chunk);
  }
  if (size > MAX_BODY_MIB * 2 ** 20) {
    throw refusal(413, "RequestEntityTooLarge", `The request is over ${MAX_BODY_MIB} MiB: send less.`);
  }
  const patchType = PATCH_TYPES.get(type);
  if (incoming.method === "PATCH" && !patchType) {
    const known = [...PATCH_TYPES.keys()].join(", ");
    throw refusal(415, "UnsupportedMediaType", `A patch cannot be "${type}": send one of ${known}.`);
  }
  if (size === 0) return { patchType };
  const bytes = Buffer.concat(chunks);
  return { patchType, body: type.endsWith("protobuf") ? decodeProtobuf(bytes) : parse(bytes, type) };
}

function parse(bytes: Buffer, type: string): unknown {
  try {
    return parseJson(bytes.toString());
  } catch {
    // The parser's message would quote the body, which may be a Secret.
    if (!type.endsWith("yaml")) throw refusal(400, "BadRequest", "The request's body is not JSON.");
  }
  try {
    return readYaml(bytes, "the request")[0];
  } catch (error) {
    throw refusal(400, "BadRequest", messageOf(error));
  }
}
