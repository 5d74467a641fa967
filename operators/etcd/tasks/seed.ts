// Runs in etcd's image: fills a new member's volume from a snapshot, or from a survivor's volume.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { cp, mkdir, rm } from "node:fs/promises";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { openBucket, performTask } from "setpoint/stateful";
import type { SeedResult } from "../decide/state.ts";
import { PATHS } from "../names.ts";
import { canBump, minorOf } from "../versions.ts";
import type { SeedInput } from "./messages.ts";
import { measure, putInPlace, save, verified } from "./snapshot-file.ts";

const WORK = `${PATHS.volume}/work`;
const SNAPSHOT = `${WORK}/${PATHS.snapshot}`;
const RESULT = `${PATHS.volume}/seeded.json`;
const LOOPBACK = "http://127.0.0.1:12379";

await performTask((input) => seed(input as SeedInput));

async function seed({
  source,
  name,
  peerUrl,
  token,
  version,
  bump,
  floor = "0",
}: SeedInput): Promise<SeedResult> {
  // The data appears last, by a rename, and is never touched again.
  if (existsSync(PATHS.data)) return JSON.parse(readFileSync(RESULT, "utf8")) as SeedResult;
  await rm(WORK, { recursive: true, force: true });
  await mkdir(WORK);
  if (source.survivor) {
    const log = `${PATHS.source}/data/member/wal`;
    if (!existsSync(log) || readdirSync(log).length === 0) return {};
    await salvage(source.survivor);
  } else {
    const { s3, key = "" } = source;
    await save(
      SNAPSHOT,
      verified(s3 ? openBucket(s3).download(key) : createReadStream(`${PATHS.source}/${PATHS.snapshot}`)),
    );
  }
  const { sha256 } = await measure(verified(createReadStream(SNAPSHOT)));
  if (sha256 !== (source.sha256 ?? sha256))
    throw new Error("The snapshot is not the one that was backed up.");

  const tool = minorOf(version) === 4 ? "etcdctl" : "etcdutl";
  const status = await run(tool, ["snapshot", "status", SNAPSHOT, "--write-out=json"]);
  const revision = BigInt(/"revision":(\d+)/.exec(status)?.[1] ?? 0);
  const goal = (revision > BigInt(floor) ? revision : BigInt(floor)) + BigInt(bump);
  const result = { revision: String(revision), bumpedTo: canBump(version) ? String(goal) : undefined };
  await run(tool, [
    ...["snapshot", "restore", SNAPSHOT, `--data-dir=${WORK}/data`, `--name=${name}`],
    ...[`--initial-cluster=${name}=${peerUrl}`, `--initial-advertise-peer-urls=${peerUrl}`],
    `--initial-cluster-token=${token}-${name}`,
    // Watchers must list again, and no revision may be served twice.
    ...(result.bumpedTo ? [`--bump-revision=${goal - revision}`, "--mark-compacted"] : []),
  ]);
  await save(RESULT, [JSON.stringify(result)]);
  await putInPlace(`${WORK}/data`, PATHS.data);
  await rm(WORK, { recursive: true });
  return result;
}

/** Forces a copy of the survivor into a cluster of one, on loopback, for just long enough to take a snapshot. */
async function salvage(name: string): Promise<void> {
  const copy = `${WORK}/copy`;
  await cp(`${PATHS.source}/data`, copy, { recursive: true });
  const flags = [
    `--name=${name}`,
    `--data-dir=${copy}`,
    "--force-new-cluster",
    "--logger=zap",
    "--log-level=error",
  ];
  const urls = [`--listen-client-urls=${LOOPBACK}`, `--advertise-client-urls=${LOOPBACK}`];
  const etcd = spawn("etcd", [...flags, ...urls, "--listen-peer-urls=http://127.0.0.1:12380"], {
    stdio: "inherit",
  });
  const ended = once(etcd, "exit");
  const etcdctl = (...args: string[]): Promise<string> =>
    run("etcdctl", [`--endpoints=${LOOPBACK}`, ...args]);
  try {
    // A linearizable read waits until the whole log has been applied.
    while (
      !(await etcdctl("get", "health").then(
        () => true,
        () => false,
      ))
    ) {
      if (etcd.exitCode !== null || etcd.signalCode)
        throw new Error(`etcd cannot open the data of ${name}: see this Pod's log.`);
      await pause(200);
    }
    await etcdctl("snapshot", "save", SNAPSHOT);
  } finally {
    etcd.kill("SIGKILL");
    await ended;
  }
  await rm(copy, { recursive: true });
}

async function run(program: string, args: readonly string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args)).stdout;
  } catch (error) {
    const { stderr, message } = error as { stderr?: string; message: string };
    throw new Error(`${program} failed: ${stderr?.trim().split("\n").at(-1) || message}`, { cause: error });
  }
}
