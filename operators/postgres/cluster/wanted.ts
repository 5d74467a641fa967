// The spec, in the ledger's terms.
import { TerminalError } from "setpoint";
import type { ResourceRequirements } from "setpoint/kinds";
import { bytesOf } from "setpoint/stateful";
import type { State } from "../decide/state.ts";
import { PostgresBackup } from "../kinds/backup.ts";
import { PostgresCluster } from "../kinds/cluster.ts";
import type { Archive, Source } from "../ledger.ts";
import { tuned } from "../parameters.ts";
import type { Ctx } from "./context.ts";

const OFFICIAL_IMAGE = "docker.io/library/postgres";
const USUAL_MEMORY = "512Mi";
const USUAL: ResourceRequirements = { requests: { cpu: "100m", memory: USUAL_MEMORY } };
/** The agent shares the container. */
const AGENT_MEMORY = bytesOf("96Mi");

export function wantedOf(
  { metadata, spec }: PostgresCluster,
  lineage: string,
  source: Source | undefined,
): State["wanted"] {
  const { version, image = `${OFFICIAL_IMAGE}:${version}`, resources = USUAL, pod = {}, backup } = spec;
  const memory = bytesOf(resources.limits?.memory ?? resources.requests?.memory ?? USUAL_MEMORY);
  const own = Object.fromEntries(
    Object.entries(spec.parameters).map(([name, value]) => [name, String(value)]),
  );
  const folder = [backup?.s3.prefix?.replace(/\/$/, ""), metadata.namespace, metadata.name, lineage];
  const archive: Archive | undefined = backup && { s3: backup.s3, folder: folder.filter(Boolean).join("/") };
  return {
    launch: { version, image, resources, pod, authority: source?.s3.caConfigMap ?? backup?.s3.caConfigMap },
    parameters: tuned(memory - AGENT_MEMORY, bytesOf(spec.storage.size), own),
    archive,
    source,
  };
}

/** Where a cluster that has no data yet is to get it. */
export async function sourceOf(
  { spec: { restore } }: PostgresCluster,
  ctx: Ctx,
): Promise<Source | undefined> {
  if (!restore) return undefined;
  const { cluster, backup, time } = restore;
  const ofBackup = backup ? (await ctx.get(PostgresBackup, backup))?.status : undefined;
  const { s3, folder } =
    (cluster ? (await ctx.get(PostgresCluster, cluster))?.status?.archive : ofBackup) ?? restore;
  if (s3 && folder) return { s3, folder, backup: ofBackup?.name, time };
  throw new TerminalError(
    "BackupUnavailable",
    cluster
      ? `There is no PostgresCluster "${cluster}" with an archive here.`
      : `There is no completed PostgresBackup "${backup}" here.`,
  );
}
