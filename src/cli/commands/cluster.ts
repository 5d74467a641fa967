import { localMachines } from "../../testing/faults/machines.ts";
import { clusterDown } from "../../testing/local/down.ts";
import { loadImage } from "../../testing/local/load.ts";
import { folderOf, readRecord } from "../../testing/local/record.ts";
import { clusterUp } from "../../testing/local/up.ts";
import { MAX_NODES } from "../../testing/nodes/addresses.ts";
import { settingOf } from "../../testing/programs/find.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface ClusterFlags {
  readonly name: string;
}

export interface UpFlags extends ClusterFlags {
  readonly nodes: string;
}

export async function up(flags: UpFlags): Promise<void> {
  if (!/^\d+$/.test(flags.nodes) || Number(flags.nodes) > MAX_NODES) {
    throw new UsageError(
      `--nodes cannot be ${JSON.stringify(flags.nodes)}: give a number from 0 to ${MAX_NODES}.`,
    );
  }
  const interrupted = new AbortController();
  const interrupt = (): void =>
    interrupted.abort(new SetpointError("Interrupted: the cluster was not started."));
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, interrupt);
  const setting = settingOf({ progress: say, signal: interrupted.signal });
  const kubeconfig = await clusterUp(folderFor(flags), Number(flags.nodes), setting);
  say("The cluster is ready. Its kubeconfig:");
  print(kubeconfig);
}

export async function down(flags: ClusterFlags): Promise<void> {
  say(
    (await clusterDown(folderFor(flags)))
      ? "The cluster is gone."
      : `There is no cluster named ${flags.name}.`,
  );
}

export async function load(images: readonly string[], flags: ClusterFlags): Promise<void> {
  const record = readRecord(folderFor(flags));
  if (!record?.server || record.nodes === 0) {
    throw new SetpointError(
      `No cluster named ${flags.name} has nodes: start one with "setpoint cluster up --nodes 1".`,
    );
  }
  for (const image of images) {
    say(`Loading ${image}`);
    print(await loadImage(localMachines(record), image));
  }
}

function folderFor({ name }: ClusterFlags): string {
  try {
    return folderOf(name, settingOf());
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
