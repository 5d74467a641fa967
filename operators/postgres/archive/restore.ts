// From a base backup and the WAL after it to a data folder that has been promoted.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import { majorOf, type Parameters, type Source } from "../ledger.ts";
import { forksIn, historyName, segmentOf, timelineOf } from "../positions.ts";
import { controlOf } from "../server/data.ts";
import { Postmaster } from "../server/postmaster.ts";
import { lastWords, messageOf } from "../server/programs.ts";
import { privateSettings, writeSettings } from "../server/settings.ts";
import type { Manifest, Store } from "./store.ts";
import { restoreCommand, serveWal } from "./wal-command.ts";

export interface Restoring {
  readonly store: Store;
  readonly target: Pick<Source, "backup" | "time">;
  readonly major: number;
  readonly parameters: Parameters;
  /** An empty folder. */
  readonly path: string;
  readonly signal?: AbortSignal;
  /** Is called while the restored server runs. */
  readonly inspect?: () => Promise<void>;
}

/** The one that is named, or else the newest that ended before the time. */
export function backupFor(
  all: readonly Manifest[],
  { backup, time }: Restoring["target"],
  major: number,
): Manifest {
  const named = all.filter(({ name }) => backup === undefined || name === backup);
  const [oldest] = named;
  if (!oldest) throw new Error(`The archive has no ${backup ? `backup ${backup}` : "base backup"}.`);
  const chosen = named.findLast(({ completedAt }) => !time || Date.parse(completedAt) < Date.parse(time));
  if (!chosen)
    throw new Error(
      `${time} is too early: the earliest time that can be restored is after ${oldest.completedAt}.`,
    );
  if (majorOf(chosen.version) !== major)
    throw new Error(
      `The backup is of PostgreSQL ${chosen.version}: restore it with that major version, and then upgrade.`,
    );
  return chosen;
}

export async function restore({
  store,
  target,
  major,
  parameters,
  path,
  signal,
  inspect,
}: Restoring): Promise<Manifest> {
  const backup = backupFor(await store.backups(), target, major);
  const files = await store.walFiles();
  const own = timelineOf(backup.firstSegment);
  // The server's own search for the latest stops at a number that was skipped.
  const timeline = Math.max(own, ...files.filter((file) => file.endsWith(".history")).map(timelineOf));
  const toBackup = target.backup !== undefined && target.time === undefined;
  await unpack(store.getBase(backup), path, signal);
  writeFileSync(join(path, "postgresql.auto.conf"), "");
  writeFileSync(join(path, "recovery.signal"), "");

  const settings = privateSettings(parameters, {
    // It then needs none of the source's limits, and accepts connections only once it is promoted.
    hot_standby: "off",
    restore_command: restoreCommand(),
    recovery_target_timeline: toBackup || timeline === own ? "current" : String(timeline),
    recovery_target_action: "promote",
    ...(toBackup && { recovery_target: "immediate" }),
    ...(target.time && { recovery_target_time: asTimestamp(target.time), recovery_target_inclusive: "off" }),
  });
  let failure: unknown;
  const fetch = (file: string, to: string): Promise<boolean> =>
    patiently(() => store.fetchWal(file, to)).catch((error: unknown) => Promise.reject((failure = error)));
  const wal = await serveWal("fetch", fetch);
  const server = new Postmaster(path, writeSettings("restore", settings), () => {});
  try {
    await server.untilAccepting(() => signal?.throwIfAborted());
    await inspect?.();
    await server.stop("fast");
  } catch (error) {
    throw new Error(explained(messageOf(failure ?? error), target));
  } finally {
    await server.stop("immediate");
    wal.close();
  }
  if (!toBackup && !target.time) await expectEnd(path, files, timeline);
  return backup;
}

async function unpack(
  compressed: AsyncIterable<Uint8Array>,
  path: string,
  signal?: AbortSignal,
): Promise<void> {
  const tar = spawn("tar", ["-xf", "-", "-C", path], { stdio: ["pipe", "ignore", "pipe"] });
  const [sent, ended] = await Promise.allSettled([
    pipeline(compressed, createGunzip(), tar.stdin, { signal }),
    Promise.all([once(tar, "close"), text(tar.stderr)]),
  ]);
  if (sent.status === "rejected" && sent.reason?.code !== "EPIPE")
    throw new Error(`The backup cannot be read: ${messageOf(sent.reason)}`);
  if (ended.status === "rejected") throw ended.reason;
  const [[code], errors] = ended.value;
  if (code !== 0) throw new Error(`The backup cannot be unpacked: ${lastWords(errors)}`);
}

/** With no target, the server takes a missing or damaged segment for the end. */
async function expectEnd(path: string, files: readonly string[], timeline: number): Promise<void> {
  const history = readFileSync(join(path, "pg_wal", historyName((await controlOf(path)).timeline)), "utf8");
  const reached = segmentOf(forksIn(history).at(-1)?.lsn ?? "0/0");
  const last = files.findLast((file) => file.length === 24 && timelineOf(file) === timeline);
  if (last && reached < last.slice(8))
    throw new Error(
      `The archive has a gap: recovery ended in segment ${reached}, before ${last}. Give an earlier time.`,
    );
}

async function patiently<T>(attempt: () => Promise<T>): Promise<T> {
  for (const pause of [1000, 3000, 10_000]) {
    try {
      return await attempt();
    } catch {
      await sleep(pause);
    }
  }
  return attempt();
}

/** The server reads this setting before it knows the zone "Z". */
function asTimestamp(time: string): string {
  return time.replace(/t/i, " ").replace(/z$/i, "+00");
}

function explained(message: string, { time }: Restoring["target"]): string {
  return message.includes("recovery ended before configured recovery target")
    ? `The archive has no commit after ${time} yet, so it cannot show that it holds all before. Give an earlier time, or none.`
    : message;
}
