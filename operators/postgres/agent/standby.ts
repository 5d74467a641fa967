// Running as a standby, and standing still as one.
import { setTimeout as sleep } from "node:timers/promises";
import type { Position } from "../positions.ts";
import { row, sql } from "../server/sql.ts";
import type { Instance } from "./instance.ts";
import { dropTrailingBlanks } from "./timelines.ts";

/** The copy cannot be brought up with the WAL that can be had. */
export class Unusable extends Error {}

interface Recovery {
  readonly receiving: boolean;
  readonly waitsFor: string | null;
  readonly paused: boolean;
}

const RECOVERY = `select exists (select from pg_stat_activity where backend_type = 'walreceiver') as receiving,
  (select wait_event from pg_stat_activity where backend_type = 'startup') as "waitsFor",
  pg_is_wal_replay_paused() as paused`;
const STARVING = 5000;

/** Has the server running as a standby of `upstream`, or of nobody. */
export async function runStandby(
  instance: Instance,
  upstream: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const role = { standby: true, upstream, listed: instance.ledger.listed };
  const { server, signs } = instance;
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
  for (let earlier: string | undefined, pause = 20; ; pause = Math.min(pause * 1.5, 1000)) {
    const { receiving, waitsFor, paused } = await row<Recovery>(RECOVERY, { signal });
    if (paused) await sql("select pg_wal_replay_resume()", { signal });
    const isStill = !receiving && waitsFor === "RecoveryRetrieveRetryInterval";
    const now = isStill ? await sql("IDENTIFY_SYSTEM", { replication: true, signal }) : undefined;
    if (now && now === earlier) {
      const [, timeline, lsn = ""] = now.split("|");
      return { timeline: Number(timeline), lsn };
    }
    earlier = now;
    await sleep(pause, undefined, { signal });
  }
}

/** The duty during an election. An old primary reports too, as a standby. */
export async function stand(instance: Instance, signal: AbortSignal): Promise<number> {
  if (!(await instance.hasData())) instance.say({ state: "empty", timeline: undefined, lsn: undefined });
  else if (instance.standing.state !== "detached" || !instance.server)
    instance.say({ state: "detached", problem: undefined, ...(await detach(instance, signal)) });
  return 1000;
}
