import { problemOfBackup } from "setpoint/stateful";
import type { Backup } from "../decide/state.ts";
import type { EtcdBackup } from "../kinds/backup.ts";

export function viewOfBackup(
  { metadata, spec, status }: EtcdBackup,
  cluster: string,
  lineage: string,
): Backup {
  const { name, creationTimestamp, deletionTimestamp } = metadata;
  const { completedAt, revision = "0", version = "", s3, key, claim, sha256 } = status ?? {};
  const source = { title: `the backup ${name}`, s3, key, claim, sha256 };
  return {
    name,
    created: Date.parse(creationTimestamp),
    ours: spec.cluster === cluster && (status?.lineage ?? lineage) === lineage,
    problem: problemOfBackup({ status }),
    done:
      completedAt && !deletionTimestamp
        ? { time: Date.parse(completedAt), revision, version, source }
        : undefined,
  };
}
