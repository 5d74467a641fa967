import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { Cgroup } from "../nodes/cgroups.ts";
import { eventually } from "../wait.ts";
import { readRecord } from "./record.ts";

/** Whether the process is that cluster's keeper, and not another that has its id since. */
export function isKeeper(pid: number, folder: string): boolean {
  try {
    const command = existsSync("/proc/self/cmdline")
      ? readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ")
      : spawnSync("ps", ["-ww", "-o", "command=", "-p", String(pid)], { encoding: "utf8" }).stdout;
    return command.trimEnd().endsWith(`keeper.js ${folder}`);
  } catch {
    return false;
  }
}

/** Ends and removes whatever is left of the cluster in this folder. Resolves to whether there was one. */
export async function clusterDown(folder: string): Promise<boolean> {
  if (!existsSync(folder)) return false;
  const { pid, cgroup } = readRecord(folder) ?? {};
  if (cgroup) {
    await new Cgroup(cgroup).destroy();
  } else if (pid && isKeeper(pid, folder)) {
    const gone = (timeout: string): Promise<unknown> => eventually(() => !isKeeper(pid, folder), { timeout });
    process.kill(pid, "SIGTERM");
    await gone("10s").catch(() => process.kill(pid, "SIGKILL"));
    await gone("60s");
  }
  await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  return true;
}
