import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { on, once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { createServer, type Server } from "node:net";
import { basename, delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { SetpointError } from "../../wire/errors.ts";
import { Cgroup, parentPlaces } from "../nodes/cgroups.ts";
import { demandNodeSupport, findNodePrograms } from "../nodes/programs.ts";
import { listenOnFreePort } from "../ports.ts";
import type { Setting } from "../programs/cache.ts";
import { SYSTEM_FOLDERS } from "../programs/debian.ts";
import { findPrograms } from "../programs/find.ts";
import { eventually } from "../wait.ts";
import { give } from "./control.ts";
import { clusterDown, isKeeper } from "./down.ts";
import type { Job, Report } from "./keeper.ts";
import { type ClusterRecord, kubeconfigIn, readRecord, writeRecord } from "./record.ts";

const KEEPER = fileURLToPath(new URL("./keeper.js", import.meta.url));

/** Starts a cluster that outlives this process, unless it is running. Resolves to the path of its kubeconfig. */
export async function clusterUp(folder: string, count: number, setting: Setting): Promise<string> {
  if (count > 0) demandNodeSupport(setting);
  const parent = count > 0 ? new Cgroup(parentPlaces()) : undefined;
  await findPrograms(setting);
  const nodes = parent && {
    count,
    programs: await findNodePrograms(setting),
    cgroup: parent.child(`setpoint-${basename(folder)}-${randomBytes(4).toString("hex")}`).places,
  };
  await mkdir(dirname(folder), { recursive: true });
  while (!(await claim(folder))) {
    if (await isRunning(folder, count, setting)) return kubeconfigIn(folder);
    setting.progress?.("Removing what is left of an earlier cluster");
    await clusterDown(folder);
  }
  try {
    await start(folder, nodes, setting);
  } catch (error) {
    await clusterDown(folder);
    throw setting.signal?.aborted ? setting.signal.reason : error;
  }
  return kubeconfigIn(folder);
}

async function claim(folder: string): Promise<boolean> {
  try {
    await mkdir(folder, { mode: 0o700 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

async function isRunning(folder: string, count: number, { signal, progress }: Setting): Promise<boolean> {
  // Another `up` may have made the folder a moment ago.
  const pid = await eventually(() => readRecord(folder)?.pid, { timeout: "3s" }).catch(() => undefined);
  if (!pid) return false;
  const ready = (): ClusterRecord | null | undefined => {
    const record = readRecord(folder);
    if (!isKeeper(pid, folder)) return null;
    return record?.server ? record : undefined;
  };
  const record = await eventually(ready, { timeout: "5m", signal });
  if (!record) return false;
  if (record.nodes !== count) {
    throw new SetpointError(
      `The cluster is running with --nodes ${record.nodes}: run "setpoint cluster down" first, or give another --name.`,
    );
  }
  await give(record, { do: "answer" }, AbortSignal.timeout(30_000));
  progress?.("The cluster is already running");
  return true;
}

async function start(folder: string, nodes: Job["nodes"], setting: Setting): Promise<void> {
  const listeners = Array.from({ length: nodes ? 2 : 1 }, () => createServer());
  try {
    const [port = 0] = await Promise.all(listeners.map(listenOnFreePort));
    const token = randomBytes(24).toString("hex");
    const record = { nodes: nodes?.count ?? 0, cgroup: nodes?.cgroup, control: { port, token } };
    await writeRecord(folder, record);
    const keeper = await spawnKeeper(folder, nodes && new Cgroup(nodes.cgroup), setting);
    const server = untilReady(keeper, folder, { token, nodes }, listeners, setting);
    await Promise.all([server, writeRecord(folder, { ...record, pid: keeper.pid })]);
    await writeRecord(folder, { ...record, pid: keeper.pid, server: await server });
    keeper.disconnect();
    keeper.unref();
  } finally {
    for (const listener of listeners) listener.close();
  }
}

async function spawnKeeper(
  folder: string,
  cgroup: Cgroup | undefined,
  { env }: Setting,
): Promise<ChildProcess> {
  let command = [process.execPath, KEEPER, folder];
  if (cgroup) {
    await cgroup.create("branch");
    await cgroup.child("plane").create("leaf");
    const namespaces = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
    // PID 1 must reap orphans, which a shell does and Node does not.
    command = cgroup
      .child("plane")
      .around([...namespaces, "/bin/sh", "-c", '"$@"; exit', "setpoint", ...command]);
  }
  const [program = "", ...args] = command;
  const log = openSync(join(folder, "keeper.log"), "a", 0o600);
  const keeper = spawn(program, args, {
    cwd: folder,
    env: { ...env, TMPDIR: folder, PATH: [env.PATH, ...SYSTEM_FOLDERS].join(delimiter) },
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  await once(keeper, "spawn");
  return keeper;
}

/** Hands the keeper its job and its sockets, and resolves to the API server's URL. */
async function untilReady(
  keeper: ChildProcess,
  folder: string,
  job: Job,
  listeners: readonly Server[],
  { signal, progress }: Setting,
): Promise<string> {
  const unsent = [...listeners];
  const options = { signal, close: ["close"] };
  for await (const [report] of on(keeper, "message", options) as AsyncIterable<[Report]>) {
    if ("next" in report) keeper.send(job, unsent.shift());
    else if ("progress" in report) progress?.(report.progress);
    else if ("error" in report) throw new SetpointError(report.error);
    else return report.server;
  }
  const log = readFileSync(join(folder, "keeper.log"), "utf8").trim().slice(-2000);
  throw new SetpointError(`The cluster ended while starting: ${log || "something killed it."}`);
}
