import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { type Context, childName, type UnknownObject } from "setpoint";
import { readObjects, writeYaml } from "setpoint/engines";
import { Secret } from "setpoint/kinds";
import type { GitSync } from "./kind.ts";

// A revision's objects are kept in a Secret. So drift is repaired and a failure undone without the
// repository, which may be down or rewritten, and a chart's random values are drawn only once.

export type SyncContext = Context<typeof GitSync, typeof Secret>;

const KEY = "objects.yaml.gz";

export function secretFor({ metadata, spec }: GitSync, tree: string): string {
  const hash = createHash("sha256").update(writeYaml([{ tree, values: spec.values ?? {} }]));
  return childName(metadata.name, "revision", hash.digest("hex").slice(0, 12));
}

export async function store(ctx: SyncContext, name: string, objects: UnknownObject[]): Promise<void> {
  const packed = gzipSync(writeYaml(objects));
  if (packed.length > 1_000_000)
    throw new Error("The objects are larger than 1 MB when compressed: share them between several GitSyncs.");
  const data = { [KEY]: packed.toString("base64") };
  await ctx.create(Secret, { metadata: { name }, type: "example.com/revision", immutable: true, data });
}

/** A revision's objects, unless someone has deleted its Secret. */
export async function load(ctx: SyncContext, name: string | undefined): Promise<UnknownObject[] | undefined> {
  const secret = (await ctx.children(Secret)).find(({ metadata }) => metadata.name === name);
  if (!secret) return undefined;
  return ctx.hold(secret.metadata.uid, () => {
    const text = gunzipSync(Buffer.from(secret.data?.[KEY] ?? "", "base64"), { maxOutputLength: 2 ** 26 });
    return readObjects(text, secret.metadata.name);
  });
}

export async function forgetAllBut(ctx: SyncContext, names: readonly (string | undefined)[]): Promise<void> {
  const stale = (await ctx.children(Secret)).filter(({ metadata }) => !names.includes(metadata.name));
  if (stale.length > 0) await ctx.persist();
  for (const secret of stale) await ctx.delete(Secret, secret);
}

/** Whether it was deleted with `--cascade=orphan`. Once the garbage collector has acted, only its Secrets tell. */
export async function wasOrphaned({ status }: GitSync, ctx: SyncContext): Promise<boolean> {
  const name = (status?.trial ?? status?.healthy)?.secret;
  const secret = name ? await ctx.client.find(Secret, name) : undefined;
  return secret !== undefined && !secret.metadata.ownerReferences?.length;
}
