// One cluster's folder in a bucket: wal/<file>.gz, base/<name>.tar.gz and, once that is whole, base/<name>.json.
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { pipeline as pipe, type Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, createGzip } from "node:zlib";
import { z } from "setpoint";
import type { Bucket } from "setpoint/stateful";

export const manifestSchema = z.object({
  format: z.literal(1),
  name: z.string(),
  /** By the server's clock. A restore's target must be later. */
  completedAt: z.string(),
  version: z.string(),
  /** The first segment that it needs. */
  firstSegment: z.string(),
  size: z.number(),
  sha256: z.string(),
});

export type Manifest = z.output<typeof manifestSchema>;

export class Store {
  readonly #bucket: Bucket;
  readonly #folder: string;

  constructor(bucket: Bucket, folder: string) {
    this.#bucket = bucket;
    this.#folder = folder;
  }

  async hasWal(file: string): Promise<boolean> {
    return (await this.#bucket.list(this.#wal(file))).includes(this.#wal(file));
  }

  /** An identical file that is there already is accepted, and a different one is never replaced. */
  async pushWal(file: string, path: string): Promise<void> {
    if (!(await this.hasWal(file))) {
      await this.#bucket.upload(this.#wal(file), gzipped(createReadStream(path)));
      return;
    }
    const [ours, stored] = [createHash("sha256"), createHash("sha256")];
    await pipeline(createReadStream(path), ours);
    await pipeline(this.#bucket.download(this.#wal(file)), createGunzip(), stored);
    if (!ours.read().equals(stored.read()))
      throw new Error(
        `${this.#wal(file)} is in the bucket with other content: two clusters may share the folder.`,
      );
  }

  async fetchWal(file: string, path: string): Promise<boolean> {
    if (!(await this.hasWal(file))) return false;
    await pipeline(this.#bucket.download(this.#wal(file)), createGunzip(), createWriteStream(path));
    return true;
  }

  /** Their names, sorted. */
  async walFiles(): Promise<string[]> {
    const prefix = `${this.#folder}/wal/`;
    const keys = await this.#bucket.list(prefix);
    return keys.flatMap((key) => /^([0-9A-F]{8}[\w.]+)\.gz$/.exec(key.slice(prefix.length))?.[1] ?? []);
  }

  putBase(name: string, tar: Readable, atMost: number): Promise<{ size: number; sha256: string }> {
    return this.#bucket.upload(this.#base(name, "tar.gz"), gzipped(tar), { atMost });
  }

  /** The compressed tar. It throws at its end if that is not what was stored. */
  async *getBase({ name, sha256 }: Manifest): AsyncIterable<Uint8Array> {
    const hash = createHash("sha256");
    for await (const chunk of this.#bucket.download(this.#base(name, "tar.gz"))) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== sha256) throw new Error(`The backup ${name} is damaged: its SHA-256 differs.`);
  }

  async putManifest(value: Manifest): Promise<void> {
    const content = async function* (): AsyncIterable<Uint8Array> {
      yield Buffer.from(JSON.stringify(value));
    };
    await this.#bucket.upload(this.#base(value.name, "json"), content());
  }

  /** Oldest first. */
  async backups(): Promise<Manifest[]> {
    const found: Manifest[] = [];
    for (const key of await this.#bucket.list(`${this.#folder}/base/`)) {
      if (!key.endsWith(".json")) continue;
      const { data } = manifestSchema.safeParse(await json(this.#bucket.download(key)).catch(unlessSyntax));
      if (!data) throw new Error(`${key} is not a backup's manifest that this operator can read.`);
      found.push(data);
    }
    return found.sort((a, b) => Date.parse(a.completedAt) - Date.parse(b.completedAt));
  }

  /** Keeps so many backups, and all WAL since the oldest of them began. Gives when that one was completed. */
  async prune(keep: number): Promise<string | undefined> {
    const kept = await this.backups();
    for (const { name } of kept.splice(0, Math.max(kept.length - keep, 0))) {
      await this.#bucket.remove(this.#base(name, "json"));
      await this.#bucket.remove(this.#base(name, "tar.gz"));
    }
    for (const file of expiredWal(await this.walFiles(), kept)) await this.#bucket.remove(this.#wal(file));
    return kept[0]?.completedAt;
  }

  #wal(file: string): string {
    return `${this.#folder}/wal/${file}.gz`;
  }

  #base(name: string, extension: string): string {
    return `${this.#folder}/base/${name}.${extension}`;
  }
}

/** Of any timeline, as pg_archivecleanup has it. History files are small, and all are needed. */
export function expiredWal(
  files: readonly string[],
  kept: readonly Pick<Manifest, "firstSegment">[],
): string[] {
  const [first] = kept.map(({ firstSegment }) => firstSegment.slice(8)).sort();
  return files.filter((file) => first && /^[0-9A-F]{24}/.test(file) && file.slice(8, 24) < first);
}

/** A failure of the source fails the reading of the result. */
function gzipped(source: Readable): Readable {
  return pipe(source, createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 2 ** 18 }), () => {});
}

function unlessSyntax(error: unknown): undefined {
  if (!(error instanceof SyntaxError)) throw error;
}
