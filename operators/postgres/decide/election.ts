// Who is the primary. Everything that keeps an acknowledged commit safe across a change of primary is here.
import { milliseconds } from "setpoint";
import type { Ledger, Quorum } from "../ledger.ts";
import { compare, type Position } from "../positions.ts";
import {
  hasOwnVolume,
  isAlive,
  isServing,
  primaryOf,
  record,
  troubleOf,
  troublesOf,
  withEntry,
} from "./facts.ts";
import type { Member, State, Step } from "./state.ts";

type Handover = NonNullable<Ledger["handover"]>;
type Candidate = Member & Position;

/** A primary that was told to restart, to shut down or to be promoted gets this long. */
const [TO_RESTART, TO_DRAIN, TO_PROMOTE] = [60_000, 30_000, 30_000];
const LONGEST_CHECKPOINT = 15 * 60_000;
/** An agent stops a primary that is cut off within 5 s of silence and 3 s of asking, and looks each second. */
const TO_FENCE = 12_000;
/** For the candidate that was asked for, and for those that would make a better choice. */
const TO_ANSWER = 10_000;

/** Whether the standbys that fail to reach the primary are enough to hold an election. */
export function isPrimaryLost(state: State): boolean {
  const { ledger, members } = state;
  const standbys = members.filter((each) => ledger.proof.names.includes(each.name) && canStand(each));
  // The Service drops a Pod whose node is lost, even if the standbys still reach it.
  const witnesses = primaryOf(state).nodeLost
    ? standbys
    : standbys.filter(({ report }) => report?.primaryLost);
  if (witnesses.length === 0 || ledger.upgrade?.stage === "running") return false;
  return needsProof(state) ? isEnough(ledger.proof, witnesses) : witnesses.length === standbys.length;
}

/** It runs as a standby, so it could say how far its log goes. */
function canStand(member: Member): boolean {
  return isAlive(member) && ["catchingUp", "streaming", "detached"].includes(member.report?.state ?? "");
}

/** Any set of standbys that acknowledged a commit has one of these in it. */
function isEnough({ names, acks }: Quorum, answered: readonly Member[]): boolean {
  return answered.filter(({ name }) => names.includes(name)).length + acks > names.length;
}

function needsProof({ spec, ledger }: State): boolean {
  return spec.durability === "Quorum" || ledger.proof.acks > 0;
}

function isLossAccepted({ spec, ledger }: State): boolean {
  return spec.failover.acceptDataLossOnTimeline === ledger.timeline;
}

export function beginElection(state: State): Step | undefined {
  const { ledger, now } = state;
  const why = ledger.handover?.stage === "electing" ? undefined : causeOfElection(state);
  if (!why) return undefined;
  const { to, why: planned } = ledger.handover ?? {};
  const shutdown = ledger.handover && primaryOf(state).report?.shutdown;
  const handover: Handover = { stage: "electing", since: now, why: planned ?? why, to, shutdown };
  return {
    reason: planned ? "SwitchingOver" : "FailingOver",
    message: `Detaching the standbys from ${ledger.primary}: ${why}.`,
    acts: [record(state, { handover, epoch: ledger.epoch + 1, suspectSince: undefined })],
    quiet: planned !== undefined,
  };
}

function causeOfElection(state: State): string | undefined {
  const { ledger, now, spec, members } = state;
  const { handover, promotion, suspectSince, systemID, upgrade } = ledger;
  const primary = primaryOf(state);
  const lostFor = suspectSince === undefined ? -1 : now - suspectSince;
  if (!systemID || upgrade?.stage === "running") return undefined;
  if (handover) {
    if (primary.report?.state === "stopped") return "it has shut down";
    const isStuck = !isAlive(primary) || lostFor > TO_DRAIN || now - handover.since > LONGEST_CHECKPOINT;
    return isStuck ? "it did not shut down as it was told to" : undefined;
  }
  // Started as the primary, an older copy would take writes on a timeline that has gone on without it.
  if (primary.volume && !hasOwnVolume(primary)) return "its volume was replaced";
  if (promotion && now - promotion.since > TO_PROMOTE && isAlive(primary))
    return "it was not promoted in time";
  const isRestarting = isAlive(primary) && now - (primary.restartedAt ?? -Infinity) < TO_RESTART;
  if (lostFor >= milliseconds(spec.failover.after) && !isRestarting) return "the standbys cannot reach it";
  const hasSurvivor = members.some((each) => each !== primary && canStand(each) && each.report?.primaryLost);
  return isLossAccepted(state) && hasSurvivor ? "it is lost, and the loss of data was accepted" : undefined;
}

export function concludeElection(state: State): Step | undefined {
  const { ledger, now } = state;
  const { handover } = ledger;
  const choice = handover?.stage === "electing" ? choose(state, handover) : undefined;
  if (!handover || !choice) return undefined;
  const { winner, because, isForced } = choice;
  const [from, to] = [ledger.primary, winner.name];
  // The old primary has every commit too, so it takes the winner's place among those that vouch for them.
  const swapped = (names: readonly string[]): string[] =>
    from === to ? [...names] : [...names.filter((name) => name !== to), from].sort();
  const answered = candidatesOf(state).map(({ name }) => name);
  // What the others hold may be the only copy of some commits.
  const instances = withEntry(ledger, to, { phase: "joined", claim: winner.volume?.uid }).instances.map(
    (each) =>
      isForced && !each.reader && !answered.includes(each.name)
        ? { ...each, phase: "setAside" as const }
        : each,
  );
  const next: Partial<Ledger> = {
    instances,
    epoch: ledger.epoch + 1,
    primary: to,
    timeline: Math.max(ledger.timeline, winner.timeline) + 1,
    promotion: { since: now, lsn: winner.lsn },
    handover: undefined,
    lastHandover: { time: new Date(now).toISOString(), from, to, why: `${handover.why}; ${because}` },
    listed: { ...ledger.listed, names: swapped(ledger.listed.names), revision: ledger.listed.revision + 1 },
    proof: { ...ledger.proof, names: swapped(ledger.proof.names) },
  };
  return {
    reason: "Promoting",
    message: `Promoting ${to} at ${winner.lsn}: ${because}.`,
    acts: [record(state, next)],
  };
}

/** Those that are detached and can be promoted, the most advanced first. */
function candidatesOf({ members, ledger }: State): Candidate[] {
  const isKnown = ({ name }: Member): boolean => name === ledger.primary || ledger.proof.names.includes(name);
  // Of equals, one that is staying and is not the primary that failed.
  const rank = (each: Member): number =>
    Number(each.phase !== "joined") + Number(each.name === ledger.primary) / 2;
  return members
    .flatMap((member) => {
      const { state, timeline, lsn } = member.report ?? {};
      return isKnown(member) && isAlive(member) && state === "detached" && timeline && lsn
        ? { ...member, timeline, lsn }
        : [];
    })
    .sort((a, b) => compare(b, a) || rank(a) - rank(b));
}

function choose(
  state: State,
  { since, to, shutdown }: Handover,
): { winner: Candidate; because: string; isForced?: boolean } | undefined {
  const { ledger, members, now } = state;
  const all = candidatesOf(state);
  const trusted = all.filter(hasOwnVolume);
  const standbys = trusted.filter(({ name }) => name !== ledger.primary);
  const [best, bestStandby] = [trusted[0], standbys[0]];

  if (shutdown) {
    const target = standbys.find(({ name }) => name === to);
    const isWhole = (each: Candidate): boolean =>
      compare(each, { timeline: ledger.timeline, lsn: shutdown }) > 0;
    if (target && isWhole(target))
      return { winner: target, because: "it has the old primary's shutdown checkpoint" };
    if (!target && now - since < TO_ANSWER) return undefined;
  }
  if (bestStandby && isEnough(ledger.proof, standbys))
    return {
      winner: bestStandby,
      because: "it is the furthest of enough standbys to hold every acknowledged commit",
    };
  if (best && trusted.some(({ name }) => name === ledger.primary))
    return { winner: best, because: "none is further, not even the old primary, which has come back" };
  const [furthest] = all;
  if (furthest && all.length === ledger.proof.names.length + 1)
    return { winner: furthest, because: "it is the furthest of all the instances" };

  const isAwaited = (each: Member): boolean =>
    ledger.proof.names.includes(each.name) &&
    isAlive(each) &&
    each.report?.state !== "empty" &&
    !all.some(({ name }) => name === each.name);
  if (!furthest || (members.some(isAwaited) && now - since < TO_ANSWER)) return undefined;
  // With no quorum to hold it back, the old primary must be known to have stopped.
  const old = primaryOf(state);
  const isFenced =
    (isAlive(old) && old.report?.state === "empty") || (!old.pod && !old.nodeLost) || now - since >= TO_FENCE;
  if (!isFenced) return undefined;
  if (!needsProof(state))
    return {
      winner: furthest,
      because: "it is the furthest, and replication is asynchronous, so commits may be lost",
    };
  return isLossAccepted(state)
    ? {
        winner: furthest,
        because: "it is the furthest that is left, and commits may be lost",
        isForced: true,
      }
    : undefined;
}

/** Says why there is no primary. */
export function awaitPrimary(state: State): Step | undefined {
  const { ledger, members, now } = state;
  const { handover, proof, promotion, systemID, timeline } = ledger;
  const primary = primaryOf(state);
  if (isServing(state)) return undefined;
  if (!systemID) {
    const problem = primary.report?.problem ?? (primary.pod?.node && primary.pod.problem);
    if (problem)
      return {
        reason: ledger.source ? "RestoreFailed" : "StartFailed",
        message: troublesOf([primary]),
        manner: "blocked",
      };
    return { reason: ledger.source ? "Restoring" : "Initialising", message: troublesOf([primary]) };
  }
  if (handover?.stage === "draining")
    return { reason: "SwitchingOver", message: `${primary.name} is shutting down: ${handover.why}.` };
  if (promotion && !handover && isAlive(primary))
    return { reason: "Promoting", message: `${primary.name} is being promoted.` };
  if (ledger.suspectSince)
    return { reason: "PrimaryLost", message: `The standbys cannot reach ${primary.name}.` };
  if (handover && now - handover.since < TO_FENCE)
    return { reason: "Electing", message: "The standbys are reporting how far their logs go." };

  const vouching = members.filter((each) => proof.names.includes(each.name));
  const present = vouching.filter((each) => canStand(each) && hasOwnVolume(each));
  const absent = vouching.filter((each) => !present.includes(each));
  const isGone = primary.report?.state === "empty" || (!primary.volume && primary.claim !== undefined);
  const own = `${primary.name}: ${troubleOf(primary)}.`;
  if (proof.names.length === 0 && isGone)
    return {
      reason: "DataLost",
      message: `${own} No other instance has a copy: restore a backup into a new cluster.`,
      manner: "blocked",
    };
  if (absent.length === 0 || isEnough(proof, present)) return { reason: "PrimaryStarting", message: own };
  return {
    reason: "CannotProveSafety",
    message: `${own} No standby is promoted, since an acknowledged commit could be only on those that do not answer. ${troublesOf(absent)} If they are gone for good, set spec.failover.acceptDataLossOnTimeline to ${timeline}.`,
  };
}

/** A planned change of primary. The choice is checked again once the old one has stopped. */
export function switchOver(state: State, to: string, why: string): Step {
  return {
    reason: "SwitchingOver",
    message: `Switching over from ${state.ledger.primary} to ${to}: ${why}.`,
    acts: [record(state, { handover: { stage: "draining", since: state.now, why, to } })],
  };
}
