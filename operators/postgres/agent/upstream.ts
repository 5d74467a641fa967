// A standby's dealings with the primary: asking after it, and taking its data.
import { statfsSync } from "node:fs";
import { instanceHost, PATHS, slotName } from "../names.ts";
import { majorsOnVolume, removeMajor } from "../server/data.ts";
import { messageOf, run } from "../server/programs.ts";
import { conninfo, type Remote, remoteAt, row, sql } from "../server/sql.ts";
import type { Instance } from "./instance.ts";

export interface Upstream {
  readonly systemID: string;
  readonly timeline: number;
  readonly lsn: string;
  readonly history: string;
  /** Where its last checkpoint began. */
  readonly redo: string;
  readonly slots: Readonly<Record<string, string | null>> | null;
}

export interface Answer {
  /** Only if it is this cluster's primary, on the ledger's timeline. */
  readonly primary?: Upstream;
  /** It does not serve. A refusal, as of a certificate, shows that it lives. */
  readonly lost: boolean;
  readonly problem?: string;
}

const QUERY = `select system_identifier::text as "systemID", lsn, ('x' || hex)::bit(32)::int as timeline,
  coalesce(pg_read_file('pg_wal/' || hex || '.history', true), '') as history, (select redo_lsn from pg_control_checkpoint()) as redo,
  (select json_object_agg(slot_name, restart_lsn) from pg_replication_slots) as slots
from pg_control_system(), pg_current_wal_flush_lsn() lsn, left(pg_walfile_name(lsn), 8) hex`;
const ALIVE =
  /recovery is in progress|certificate|pg_hba\.conf|too many clients|connection slots|authentication/;
const PATIENCE = 3000;

function primaryOf({ identity, ledger }: Instance): Remote {
  return remoteAt(instanceHost(identity.place, ledger.primary), PATHS.tls);
}

export async function askPrimary(instance: Instance, signal: AbortSignal): Promise<Answer> {
  const { systemID, timeline } = instance.ledger;
  try {
    const primary = await row<Upstream>(QUERY, { remote: primaryOf(instance), timeout: PATIENCE, signal });
    return primary.systemID === systemID && primary.timeline === timeline
      ? { primary, lost: false }
      : { lost: false };
  } catch (error) {
    signal.throwIfAborted();
    const message = messageOf(error);
    const isAlive = ALIVE.test(message);
    return { lost: !isAlive, problem: isAlive && !message.includes("recovery") ? message : undefined };
  }
}

/** Whatever it had goes only once the new copy is whole, if the volume has room for both. */
export async function clone(instance: Instance, signal: AbortSignal): Promise<void> {
  const { data, identity } = instance;
  await instance.stop("immediate");
  await data.clearDraft();
  const older = majorsOnVolume().filter((major) => major !== identity.major);
  const { blocks, bavail } = statfsSync(PATHS.volume);
  if (bavail < 0.55 * blocks) await Promise.all([data.discard(), ...older.map(removeMajor)]);
  const flags = ["--wal-method=stream", "--checkpoint=fast", "--no-manifest", "--no-password"];
  const source = `--dbname=${conninfo({ ...primaryOf(instance), application_name: `${identity.name}-clone` })}`;
  await run(
    "pg_basebackup",
    [...flags, `--slot=${slotName(identity.name)}`, `--pgdata=${data.draft}`, source],
    { signal },
  );
  await data.publish();
  await Promise.all(older.map(removeMajor));
}

/** If it fails or is cut short, the instance is left with no data, and is cloned. */
export async function rewind(instance: Instance, signal: AbortSignal): Promise<void> {
  const { data } = instance;
  const remote = primaryOf(instance);
  await sql("checkpoint", { remote, timeout: 0, signal });
  await instance.stop("fast");
  signal.throwIfAborted();
  await data.withdraw();
  const source = `--source-server=${conninfo({ ...remote, dbname: "postgres" })}`;
  await run("pg_rewind", [`--target-pgdata=${data.draft}`, source, "--no-ensure-shutdown"], { signal });
  await data.publish();
}
