// Running as a standby, and standing still as one.
import type { Position } from "../positions.ts";
import { sql } from "../server/sql.ts";
import type { Instance } from "./instance.ts";
import { dropTrailingBlanks } from "./timelines.ts";

/** The copy cannot be brought up with the WAL that can be had. */
export class Unusable extends Error {}

/** Waits until, twice running, there is no receiver and replay has nothing left to read. */
const STAND_STILL = `do $$ declare still int := 0; begin
  while still < 2 loop
    perform pg_sleep(0.02), pg_stat_clear_snapshot();
    if pg_is_wal_replay_paused() then perform pg_wal_replay_resume(); end if;
    still := case when exists (select from pg_stat_activity where backend_type = 'walreceiver') then 0
      when exists (select from pg_stat_activity where backend_type = 'startup' and wait_event = 'RecoveryRetrieveRetryInterval')
      then still + 1 else 0 end;
  end loop;
end $$;
IDENTIFY_SYSTEM;`;
const STARVING = 5000;

/** Has the server running as a standby of `upstream`, or of nobody. */
export async function runStandby(
  instance: Instance,
  upstream: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const role = { standby: true, upstream, listed: instance.ledger.listed };
  const { server, signs } = instance;
  if (upstream) instance.stillAt = undefined;
  if (server?.isAccepting && !server.isStopping && !instance.isPrimary)
    return instance.configuration.apply(role, signal);
  await instance.stop("immediate");
  dropTrailingBlanks(instance.data.path);
  const check = (): void => {
    const starved = !upstream && performance.now() - (signs.get("starved") ?? Infinity) > STARVING;
    if (starved || signs.has("walGone") || signs.has("forked"))
      throw new Unusable("Its copy lacks the WAL that would make it consistent.");
  };
  await instance.start(role, signal, check);
}

/**
 * Cuts the standby off from any primary, and gives the end of its log. What it has on disk from before a
 * restart shows only once it is replayed, so it waits for that too.
 */
export async function detach(instance: Instance, signal: AbortSignal): Promise<Position> {
  await runStandby(instance, undefined, signal);
  if (instance.stillAt) return instance.stillAt;
  const [, timeline, lsn = ""] = (await sql(STAND_STILL, { replication: true, timeout: 0, signal })).split(
    "|",
  );
  instance.stillAt = { timeline: Number(timeline), lsn };
  return instance.stillAt;
}

/** The duty during an election. An old primary reports too, as a standby. */
export async function stand(instance: Instance, signal: AbortSignal): Promise<number> {
  if (!(await instance.hasData())) instance.say({ state: "empty", timeline: undefined, lsn: undefined });
  else if (instance.standing.state !== "detached" || !instance.server)
    instance.say({ state: "detached", problem: undefined, ...(await detach(instance, signal)) });
  return 1000;
}
