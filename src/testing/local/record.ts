import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { isDnsLabel } from "../../wire/names.ts";
import type { Place } from "../nodes/cgroups.ts";
import { programCache, type Setting } from "../programs/cache.ts";

/** What is kept about a local cluster, so that any process can use it, or remove it after a crash. */
export interface ClusterRecord {
  readonly nodes: number;
  /** The process that runs it. */
  readonly pid?: number;
  /** Written before they are made. */
  readonly cgroup?: readonly Place[];
  /** The loopback port on which it takes orders, and the token that they must carry. */
  readonly control: { readonly port: number; readonly token: string };
  /** The API server's URL, once the cluster is ready. */
  readonly server?: string;
}

function clustersFolder(setting: Setting): string {
  return join(dirname(programCache(setting)), "clusters");
}

export function folderOf(name: string, setting: Setting): string {
  if (isDnsLabel(name)) return join(clustersFolder(setting), name);
  throw new SetpointError(
    `${JSON.stringify(name)} cannot name a cluster: use lower-case letters, digits and dashes.`,
  );
}

export function kubeconfigIn(folder: string): string {
  return join(folder, "kubeconfig");
}

export function readRecord(folder: string): ClusterRecord | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, "cluster.json"), "utf8")) as ClusterRecord;
  } catch {
    return undefined;
  }
}

export async function writeRecord(folder: string, record: ClusterRecord): Promise<void> {
  await writeFile(join(folder, "cluster.json.new"), JSON.stringify(record), { mode: 0o600 });
  await rename(join(folder, "cluster.json.new"), join(folder, "cluster.json"));
}

/** The local cluster that has this API server, if any does. */
export function recordServing(server: string, setting: Setting): ClusterRecord | undefined {
  const folder = clustersFolder(setting);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .map((name) => readRecord(join(folder, name)))
    .find((record) => record?.server && new URL(record.server).origin === new URL(server).origin);
}
