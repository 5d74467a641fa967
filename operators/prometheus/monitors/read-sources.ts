import type { Context, Kind } from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import type { Sources } from "../config/translation.ts";

export type SourceContext = Pick<Context<Kind, never, typeof Secret | typeof ConfigMap>, "get">;

interface Read {
  readonly sources: Sources;
  /** Changes when any of them does. */
  readonly edition: string;
}

/** Reads keys such as "Secret/token" in one namespace. The reconcile runs again when one changes or appears. */
export async function readSources(
  keys: readonly string[],
  namespace: string,
  ctx: SourceContext,
): Promise<Read> {
  const found = await Promise.all(keys.map((key) => read(key, namespace, ctx)));
  return {
    sources: new Map(keys.map((key, index) => [key, found[index]?.data])),
    edition: found.map((each) => each?.version).join(),
  };
}

async function read(
  key: string,
  namespace: string,
  ctx: SourceContext,
): Promise<{ version: string; data: Record<string, Buffer> } | undefined> {
  const [, kind, name] = /^(\w+)\/([a-z0-9][-a-z0-9.]{0,252})$/.exec(key) ?? [];
  if (!name) return undefined;
  if (kind === "Secret") {
    const secret = await ctx.get(Secret, name, { namespace });
    return secret && { version: secret.metadata.resourceVersion, data: decoded(secret.data, "base64") };
  }
  const map = await ctx.get(ConfigMap, name, { namespace });
  const data = { ...decoded(map?.binaryData, "base64"), ...decoded(map?.data, "utf8") };
  return map && { version: map.metadata.resourceVersion, data };
}

function decoded(
  data: Readonly<Record<string, string>> = {},
  encoding: BufferEncoding,
): Record<string, Buffer> {
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value ?? "", encoding)]),
  );
}
