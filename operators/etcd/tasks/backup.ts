// Runs in a backup's Pod: streams a snapshot from the client Service to S3, or to the backup's volume.
import { createReadStream, existsSync, readFileSync } from "node:fs";
import { Agent } from "node:https";
import { type Bucket, openBucket, performTask } from "setpoint/stateful";
import { Gateway } from "../gateway.ts";
import { PATHS } from "../names.ts";
import type { BackupInput, BackupResult } from "./messages.ts";
import { measure, save, verified } from "./snapshot-file.ts";

const FILE = `${PATHS.volume}/${PATHS.snapshot}`;
const RESULT = `${PATHS.volume}/result.json`;

await performTask((input) => backUp(input as BackupInput));

async function backUp({ host, s3, key = "", keep }: BackupInput): Promise<BackupResult> {
  // A volume that already holds a backup is never overwritten.
  if (existsSync(RESULT)) return JSON.parse(readFileSync(RESULT, "utf8")) as BackupResult;
  const [ca, cert, tlsKey] = ["ca.crt", "tls.crt", "tls.key"].map((name) =>
    readFileSync(`${PATHS.tls}/client/${name}`),
  );
  // One connection, so the member that proves itself current is the one that sends the snapshot.
  const etcd = new Gateway(new Agent({ ca, cert, key: tlsKey, keepAlive: true, maxSockets: 1 }), host);
  let facts = { revision: "", version: "" };
  async function* snapshot(): AsyncIterable<Uint8Array> {
    const { version } = await etcd.status(10_000);
    facts = { version, revision: (await etcd.read(10_000)).revision ?? "0" };
    yield* verified(etcd.snapshot());
  }
  const finished = (stored: { size: number; sha256: string }): BackupResult => ({
    ...facts,
    ...stored,
    completedAt: new Date().toISOString(),
  });

  if (!s3) {
    await save(FILE, snapshot());
    const result = finished(await measure(verified(createReadStream(FILE))));
    await save(RESULT, [JSON.stringify(result)]);
    return result;
  }
  const bucket = openBucket(s3);
  const result = finished(await bucket.upload(key, snapshot()));
  try {
    return keep ? { ...result, oldestKeptKey: await prune(bucket, key, keep) } : result;
  } catch (error) {
    return { ...result, warning: `Older backups were not deleted: ${(error as Error).message}` };
  }
}

/** Keys sort by time. Only what is older than the backup that was just verified can go. */
async function prune(bucket: Bucket, key: string, keep: number): Promise<string> {
  const folder = key.slice(0, key.lastIndexOf("/") + 1);
  const isOlder = (each: string): boolean =>
    each < key && /^\d{8}-\d{6}-[^/]+\.db$/.test(each.slice(folder.length));
  const older = (await bucket.list(folder)).filter(isOlder);
  for (const expired of older.splice(0, Math.max(older.length - keep + 1, 0))) await bucket.remove(expired);
  return older[0] ?? key;
}
