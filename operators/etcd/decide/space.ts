// Keeps the database within its quota. These rules run only when every voter is fit.
import { bytesOf, quantityOf } from "setpoint/stateful";
import type { Ledger } from "../ledger.ts";
import { handOver, leaderOf, votersOf } from "./facts.ts";
import { record, withChange } from "./records.ts";
import type { Member, State, Step } from "./state.ts";

const MIB = 1024 ** 2;
/** etcd keeps five segments of its log, and prepares another. */
const ROOM_FOR_LOG = 512 * MIB;
const NEARLY_FULL = 0.8;
/** etcd raises the alarm when a request would not fit, and the largest is 1.5 MiB. */
const LARGEST_REQUEST = 2 * MIB;
const BETWEEN_ROUNDS = 30_000;
const WORTH_DEFRAGMENTING = 100 * MIB;

type Sizes = Pick<State, "spec" | "ledger">;

/** A volume holds the database twice during a defragmentation. */
export function quotaThatFits(volume: number): number {
  return Math.floor((volume - ROOM_FOR_LOG) / 2 / MIB) * MIB;
}

export function wantedQuota({ spec, ledger }: Sizes): number {
  return Math.max(spec.quota ? bytesOf(spec.quota) : ledger.defaultQuota, ledger.grownQuota ?? 0);
}

export function wantedVolume({ spec, ledger }: Sizes): number {
  return Math.max(bytesOf(spec.storage.size), ledger.grownVolume ?? 0);
}

export function isNearlyFull(state: State): boolean {
  return votersOf(state).some(
    ({ report, settings }) => (report?.sizeInUse ?? 0) >= NEARLY_FULL * settings.quota,
  );
}

/** Compact, defragment each member, and only then disarm; or else grow. */
export function clearNoSpace(state: State): Step | undefined {
  const alarm = state.group?.alarms.find((each) => each.alarm === "NOSPACE");
  const revision = leaderOf(state)?.report?.revision;
  if (!alarm || !revision) return undefined;
  const [reason, voters] = ["ClearingNoSpace", votersOf(state)];
  if (voters.every(hasRoomToWork))
    return {
      reason,
      message: "There is room again: disarming NOSPACE.",
      acts: [{ do: "disarm", id: alarm.id }],
    };
  // Deletes go on raising the revision, so a round is known by the one at which it began.
  const { compaction: round } = state.ledger;
  const due = voters.filter((member) => member.defragmented !== round?.revision && hasRoomForCopy(member));
  const step = round && (defragment(state, due, reason, round.revision) ?? enlarge(state));
  if (step) return step;
  if (!round || (round.revision !== revision && state.now - round.time >= BETWEEN_ROUNDS)) {
    const compact = state.group?.compacted ? [] : [{ do: "compact", revision } as const];
    const acts = [...compact, record(state.ledger, { compaction: { revision, time: state.now } })];
    return { reason, message: `Compacting to revision ${revision}.`, acts };
  }
  const message = `The database is at its quota of ${quantityOf(wantedQuota(state))}, and takes only reads and deletes. Delete keys, or raise spec.quota, autopilot.maxQuota or storage.maxSize.`;
  return { reason: "DatabaseFull", message, manner: "blocked" };
}

export function keepRoom(state: State): Step | undefined {
  const voters = votersOf(state);
  const isWasteful = (member: Member): boolean => {
    const { report: { size = 0, sizeInUse = 0, revision } = {}, settings, defragmented } = member;
    const [waste, pressing] = [size - sizeInUse, size >= NEARLY_FULL * settings.quota];
    // With fewer than three, the cluster stands still meanwhile, so it waits until it must.
    const isDue = pressing
      ? waste >= size / 4
      : voters.length >= 3 && waste >= Math.max(size / 2, WORTH_DEFRAGMENTING);
    return isDue && defragmented !== revision && hasRoomForCopy(member);
  };
  const due = state.spec.autopilot.defragment ? voters.filter(isWasteful) : [];
  const step = defragment(state, due, "Defragmenting") ?? (isNearlyFull(state) ? enlarge(state) : undefined);
  return step && { ...step, manner: "routine" };
}

/** Enough for the alarm not to come straight back. */
function hasRoomToWork({ report, settings: { quota } }: Member): boolean {
  return quota - (report?.size ?? 0) > Math.max(quota / 20, LARGEST_REQUEST);
}

function hasRoomForCopy({ claim, report }: Member): boolean {
  return (claim?.capacity ?? 0) >= (report?.size ?? 0) + (report?.sizeInUse ?? 0) + ROOM_FOR_LOG;
}

/** It blocks the member, so the leader goes last, and as a follower. */
function defragment(state: State, due: readonly Member[], reason: string, round?: string): Step | undefined {
  const leader = leaderOf(state);
  const member = due.find((each) => each !== leader) ?? due[0];
  if (!member) return undefined;
  const { name, report } = member;
  const away = member === leader && handOver(state, member, (each) => !due.includes(each));
  if (away) return { reason, message: `Moving leadership away from ${name}.`, acts: [away] };
  const done = record(withChange(state.ledger, name, { defragmented: round ?? report?.revision }));
  return { reason, message: `Defragmenting ${name}.`, acts: [{ do: "defragment", member: name }, done] };
}

/** Doubles the quota, within the user's limits, once the volumes can hold it. */
function enlarge(state: State): Step | undefined {
  const { autopilot, storage } = state.spec;
  const [quota, volume] = [wantedQuota(state), wantedVolume(state)];
  const largest = Math.max(volume, bytesOf(storage.maxSize ?? 0));
  const goal = Math.min(2 * quota, bytesOf(autopilot.maxQuota ?? 0), quotaThatFits(largest));
  const needed = Math.min(2 * Math.max(goal, quota) + ROOM_FOR_LOG, largest);
  const step = (message: string, changes: Partial<Ledger>): Step => ({
    reason: "Growing",
    message,
    acts: [record(state.ledger, changes)],
  });
  if (needed > volume) return step(`Growing the volumes to ${quantityOf(needed)}.`, { grownVolume: needed });
  if (goal <= quota) return undefined;
  if (votersOf(state).every(({ claim }) => (claim?.capacity ?? 0) >= needed))
    return step(`Raising the quota to ${quantityOf(goal)}.`, { grownQuota: goal });
  return { reason: "Growing", message: `Waiting for the volumes to reach ${quantityOf(needed)}.` };
}
