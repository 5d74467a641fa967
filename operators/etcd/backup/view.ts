import type { Backup } from "../decide/state.ts";
import type { EtcdBackup } from "../kinds/backup.ts";

/** The reasons for which a backup that is not done is not in trouble either. */
export const IN_PROGRESS = { running: "Running", waiting: "ClusterUnavailable" };

export function viewOfBackup(
  { metadata, spec, status }: EtcdBackup,
  cluster: string,
  lineage: string,
): Backup {
  const { name, creationTimestamp, deletionTimestamp } = metadata;
  const { completedAt, revision = "0", version = "", s3, key, claim, sha256, conditions } = status ?? {};
  const ready = conditions?.find(({ type }) => type === "Ready");
  const isTroubled = ready?.status === "False" && !Object.values(IN_PROGRESS).includes(ready.reason ?? "");
  const source = { title: `the backup ${name}`, s3, key, claim, sha256 };
  return {
    name,
    created: Date.parse(creationTimestamp),
    ours: spec.cluster === cluster && (status?.lineage ?? lineage) === lineage,
    problem: isTroubled ? ready.message : undefined,
    done:
      completedAt && !deletionTimestamp
        ? { time: Date.parse(completedAt), revision, version, source }
        : undefined,
  };
}
