import { promisify } from "node:util";
import { brotliCompress, brotliDecompress, constants } from "node:zlib";
import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { Secret } from "../../../kinds/index.ts";
import { BUNDLE_LIMITS, type Bundle } from "../../../packaging/olm/bundle.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { parseJson, stringifyJson } from "../../../wire/json.ts";
import { childName, digest, labelValue } from "../../../wire/names.ts";
import type { InstallRecord, Revision, Site } from "./record.ts";

const LABEL = "lifecycle.setpoint.dev/bundle-of";
const PARTS = "lifecycle.setpoint.dev/parts";
/** A Secret holds 1 MiB. */
const PART_BYTES = 900_000;

function textOf({ source: _source, warnings: _warnings, ...content }: Bundle): string {
  return stringifyJson(content);
}

/** The same for the same content, wherever it was read from. */
export function bundleDigest(bundle: Bundle): string {
  return digest(textOf(bundle), 32);
}

function stemOf(site: Site, id: string): string {
  return `setpoint.bundle.${childName(site.package)}.${id}.`;
}

/** Keeps a bundle in the cluster, so that repairs and rollbacks need no catalog. */
export async function storeBundle(client: Client, site: Site, bundle: Bundle): Promise<void> {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_LGWIN]: 22 };
  const bytes = await promisify(brotliCompress)(textOf(bundle), { params });
  const parts = Math.ceil(bytes.length / PART_BYTES);
  const stem = stemOf(site, bundleDigest(bundle));
  for (let part = 0; part < parts; part++) {
    await client.apply(Secret, {
      metadata: {
        name: `${stem}${part}`,
        namespace: site.namespace,
        labels: { [LABEL]: labelValue(site.package) },
        annotations: { [PARTS]: `${parts}` },
      },
      type: "lifecycle.setpoint.dev/bundle",
      data: { part: bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES).toString("base64") },
    });
  }
}

/** The bundle of a revision that a record names. */
export async function storedBundle(client: Client, site: Site, revision: Revision): Promise<Bundle> {
  const stem = stemOf(site, revision.bundle);
  const chunks: Buffer[] = [];
  for (let parts = 1; chunks.length < parts; ) {
    const secret = await client.find(Secret, `${stem}${chunks.length}`, { namespace: site.namespace });
    if (!secret) break;
    chunks.push(Buffer.from(secret.data?.part ?? "", "base64"));
    parts = Number(secret.metadata.annotations?.[PARTS]);
  }
  const maxOutputLength = 2 * BUNDLE_LIMITS.mebibytes * 2 ** 20;
  const text = await promisify(brotliDecompress)(Buffer.concat(chunks), { maxOutputLength }).then(
    String,
    () => "",
  );
  if (digest(text, 32) === revision.bundle)
    return { ...(parseJson(text) as Bundle), source: revision.source, warnings: [] };
  throw new SetpointError(
    `The Secret ${site.namespace}/${stem}0, which holds ${revision.release.name}, is missing or damaged: restore it, or uninstall and install again, which keeps the data.`,
  );
}

/** Deletes the stored bundles that the record no longer names. */
export async function sweepBundles(client: Client, record: InstallRecord): Promise<void> {
  const { namespace, current, previous, pending, proposed } = record;
  const kept = [current, previous, pending?.revision, proposed].flatMap((each) =>
    each ? stemOf(record, each.bundle) : [],
  );
  const labels = { [LABEL]: labelValue(record.package) };
  for (const { metadata } of (await client.list(Secret, { namespace, labels, metadataOnly: true })).items) {
    if (kept.some((stem) => metadata.name.startsWith(stem))) continue;
    await client.delete(Secret, metadata.name, { namespace }).catch((error: unknown) => {
      if (!isApiError(error, 404)) throw error;
    });
  }
}
