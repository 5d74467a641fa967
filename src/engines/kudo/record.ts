// An instance's record: its schedule and the objects that it keeps. It is a Secret, since templates render Secrets.
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { isApiError } from "../../client/errors.ts";
import { Secret } from "../../kinds/index.ts";
import type { Context } from "../../runtime/context.ts";
import { ReconcileError, SupersededError } from "../../runtime/outcome.ts";
import type { ObjectOf } from "../../schema/kind.ts";
import { parseJson, stringifyJson } from "../../wire/json.ts";
import { childName } from "../../wire/names.ts";
import { isRecord, sameJson } from "../../wire/object.ts";
import type { Instance, Rendered, Work } from "./model.ts";
import type { Schedule } from "./plans/schedule.ts";

const TYPE = "kudo.setpoint.dev/record";
const FORMAT = 1;
const MOST_BYTES = 2 ** 20;
const MOST_UNPACKED = 32 * 2 ** 20;

/** An object that a task applied, and the run that did. */
export interface Kept extends Rendered {
  readonly run: string;
}

export interface Contents {
  readonly schedule: Schedule<Work>;
  readonly kept: readonly Kept[];
}

export function recordName({ kind, metadata }: Instance): string {
  return childName(metadata.name, kind.toLowerCase(), "plans");
}

function unpack({ metadata: { name }, data }: ObjectOf<typeof Secret>): Contents {
  if (!data?.record) return { schedule: {}, kept: [] };
  let read: unknown;
  try {
    const packed = Buffer.from(data.record, "base64");
    read = parseJson(String(brotliDecompressSync(packed, { maxOutputLength: MOST_UNPACKED })));
  } catch {
    // Refused below.
  }
  if (isRecord(read) && read.format === FORMAT && isRecord(read.schedule) && Array.isArray(read.kept))
    return { schedule: read.schedule, kept: read.kept };
  throw new ReconcileError(
    "RecordUnreadable",
    `The Secret ${name} is damaged, or from a newer release: restore it, or delete it to run deploy again.`,
  );
}

function pack(contents: Contents): string {
  const text = Buffer.from(stringifyJson({ format: FORMAT, ...contents }));
  const options = { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } };
  const packed = text.length <= MOST_UNPACKED && brotliCompressSync(text, options);
  if (packed && packed.length <= MOST_BYTES) return packed.toString("base64");
  throw new ReconcileError(
    "RecordTooLarge",
    "The rendered objects are over 1 MiB when compressed: make the values or the templates smaller.",
  );
}

export class PlanRecord {
  readonly #ctx: Context;
  #secret: ObjectOf<typeof Secret>;
  #contents: Contents;

  private constructor(ctx: Context, secret: ObjectOf<typeof Secret>) {
    this.#ctx = ctx;
    this.#secret = secret;
    this.#contents = unpack(secret);
  }

  /** Makes an empty one if there is none. */
  static async open(ctx: Context, instance: Instance): Promise<PlanRecord> {
    return new PlanRecord(
      ctx,
      await ctx.create(Secret, { metadata: { name: recordName(instance) }, type: TYPE }),
    );
  }

  static async isGoneWithNamespace(ctx: Context, instance: Instance): Promise<boolean> {
    const name = recordName(instance);
    if ((await ctx.children(Secret)).some(({ metadata }) => metadata.name === name)) return false;
    const refusal = await ctx.client
      .create(Secret, { metadata: { name } }, { dryRun: true })
      .catch((error: unknown) => error);
    const causes = isApiError(refusal, 403) ? refusal.status.details?.causes : undefined;
    return causes?.some(({ reason }) => reason === "NamespaceTerminating") ?? false;
  }

  get contents(): Contents {
    return this.#contents;
  }

  /** A compare-and-swap, so a reconcile that read an old record cannot start or repeat a plan. */
  async save(change: Partial<Contents>): Promise<void> {
    const contents = parseJson(stringifyJson({ ...this.#contents, ...change })) as Contents;
    if (sameJson(contents, this.#contents)) return;
    const { name, resourceVersion } = this.#secret.metadata;
    const patch = { metadata: { resourceVersion }, data: { record: pack(contents) } };
    this.#secret = await this.#ctx.client.patch(Secret, name, patch).catch((error: unknown) => {
      throw isApiError(error, 404, 409) ? new SupersededError() : error;
    });
    this.#contents = contents;
  }
}
