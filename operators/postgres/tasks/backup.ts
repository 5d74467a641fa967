// Runs in a backup's Pod: streams pg_basebackup's tar from the primary to S3.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { openBucket, performTask } from "setpoint/stateful";
import { type Manifest, Store } from "../archive/store.ts";
import { PATHS } from "../names.ts";
import { environmentWith, lastWords, messageOf } from "../server/programs.ts";
import { conninfo, type Remote, remoteAt, row } from "../server/sql.ts";
import type { BackupInput, BackupResult } from "./messages.ts";

/** The server's label is the tar's first file. */
const LABEL = /START WAL LOCATION: \S+ \(file ([0-9A-F]{24})\)/;
const HEAD = 4096;

export function backUp(): Promise<never> {
  return performTask((input) => storeAndPrune(input as BackupInput));
}

async function storeAndPrune({ host, archive, name, keep }: BackupInput): Promise<BackupResult> {
  const store = new Store(openBucket(archive.s3), archive.folder);
  // A backup that is whole is never overwritten.
  const stored = (await store.backups()).find((each) => each.name === name);
  const manifest = stored ?? (await take(store, name, remoteAt(host, PATHS.mountedTls)));
  try {
    return { ...manifest, archive, oldestKept: await store.prune(keep) };
  } catch (error) {
    return { ...manifest, archive, warning: `Older backups were not deleted: ${messageOf(error)}` };
  }
}

async function take(store: Store, name: string, remote: Remote): Promise<Manifest> {
  const { bytes, version } = await row<{ bytes: number; version: string }>(
    `select sum(pg_database_size(oid)) as bytes, split_part(current_setting('server_version'), ' ', 1) as version
     from pg_database`,
    { remote, timeout: 0 },
  );
  // With no WAL of its own, it ends only when the archive has all that it needs.
  const flags = ["--pgdata=-", "--format=tar", "--wal-method=none", "--checkpoint=fast", "--no-password"];
  const child = spawn("pg_basebackup", [...flags, `--dbname=${conninfo(remote)}`], {
    env: environmentWith({}),
  });
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  let head = "";
  async function* tar(): AsyncIterable<Buffer> {
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      if (head.length < HEAD) head += chunk.toString("latin1", 0, HEAD);
      yield chunk;
    }
    const [[code], errors] = await ended;
    if (code !== 0) throw new Error(lastWords(errors));
  }
  const { size, sha256 } = await store.putBase(name, Readable.from(tar(), { objectMode: false }), 2 * bytes);
  const firstSegment = LABEL.exec(head)?.[1] ?? "";
  if (!(await store.hasWal(firstSegment)))
    throw new Error(`The archive lacks the segment ${firstSegment}, without which the backup is of no use.`);
  const { now } = await row<{ now: number }>("select ceil(extract(epoch from now()) * 1000) as now", {
    remote,
  });
  const completedAt = new Date(now).toISOString();
  const manifest = { format: 1, name, completedAt, version, firstSegment, size, sha256 } as const;
  await store.putManifest(manifest);
  return manifest;
}
