// Takes each finished WAL file from the server to the archive.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Secret } from "setpoint/kinds";
import { openBucket } from "setpoint/stateful";
import { Store } from "../archive/store.ts";
import type { Archive } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { timelineOf } from "../positions.ts";
import { messageOf } from "../server/programs.ts";
import type { Instance } from "./instance.ts";

const PATIENCE = 120_000;
/** A standby gives the primary this long to be first. */
const HEAD_START = 5000;

/** The credentials are read from the API server, since a mounted Secret is late, and a missing one would hold up the Pod. */
export async function storeOf({ link }: Instance, { s3, folder }: Archive): Promise<Store> {
  const secret = await link.client.find(Secret, s3.credentialsSecret, {
    signal: AbortSignal.timeout(10_000),
  });
  if (!secret) throw new Error(`There is no Secret "${s3.credentialsSecret}" with the credentials for S3.`);
  const values = Object.entries(secret.data ?? {}).map(([key, value]) => [
    key,
    Buffer.from(value, "base64").toString(),
  ]);
  return new Store(openBucket(s3, Object.fromEntries(values)), folder);
}

export class Archiver {
  readonly #instance: Instance;
  #open: { readonly digest: string; readonly store: Store; isSuspect: boolean } | undefined;

  constructor(instance: Instance) {
    this.#instance = instance;
  }

  async push(file: string, path: string): Promise<boolean> {
    const instance = this.#instance;
    const { archive } = instance.ledger;
    if (!archive) return true;
    // A standby from before a major upgrade has no place in the new archive.
    if (instance.ledger.major !== instance.identity.major) throw new Error("The cluster has been upgraded.");
    const done = new AbortController();
    const late = sleep(PATIENCE, undefined, done).then(() =>
      Promise.reject(new Error(`${archive.s3.endpoint} does not answer.`)),
    );
    let problem: string | undefined;
    try {
      await Promise.race([late, this.#store(archive).then((store) => this.#push(store, file, path))]);
      return true;
    } catch (error) {
      problem = messageOf(error);
      if (this.#open) this.#open.isSuspect = true;
      throw error;
    } finally {
      done.abort();
      const ready = readdirSync(join(instance.data.path, "pg_wal/archive_status")).filter((name) =>
        name.endsWith(".ready"),
      );
      instance.note({
        archive: { folder: archive.folder, problem, waiting: Math.max(ready.length - (problem ? 0 : 1), 0) },
      });
    }
  }

  /**
   * Copies of the segment in which a timeline ended can differ past the fork. So only the primary, on its own
   * timeline, compares what is there.
   */
  async #push(store: Store, file: string, path: string): Promise<void> {
    const instance = this.#instance;
    if (instance.isPrimary && timelineOf(file) >= instance.ledger.timeline) return store.pushWal(file, path);
    const deadline = performance.now() + HEAD_START;
    while (!(await store.hasWal(file))) {
      if (instance.isPrimary || instance.server?.isStopping || performance.now() > deadline)
        return store.pushWal(file, path);
      await sleep(500);
    }
  }

  /** It reads the credentials again only after a failure, and then keeps the old ones if the API server is away. */
  async #store(archive: Archive): Promise<Store> {
    const known = this.#open?.digest === digestOf(archive) ? this.#open : undefined;
    if (known && !known.isSuspect) return known.store;
    const store = await storeOf(this.#instance, archive).catch(
      (error: unknown) => known?.store ?? Promise.reject(error),
    );
    this.#open = { digest: digestOf(archive), store, isSuspect: false };
    return store;
  }
}
