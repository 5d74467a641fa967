// What the ledger learns from looking, with no act.
import { milliseconds } from "setpoint";
import type { Entry, Ledger } from "../ledger.ts";
import { isPrimaryLost } from "./election.ts";
import { isAlive, isHealthy, isServing, isStaying, isVoter, primaryOf } from "./facts.ts";
import type { Member, State } from "./state.ts";

const NOTES = [promoted, suspected, proven, seen, loaded];

export function noted(state: State): State {
  return NOTES.reduce((earlier, note) => {
    const ledger = { ...earlier.ledger, ...note(earlier) };
    const members = earlier.members.map((member, at) => ({ ...member, ...ledger.instances[at] }));
    return { ...earlier, ledger, members };
  }, state);
}

function promoted(state: State): Partial<Ledger> {
  const { ledger, wanted } = state;
  const { report } = primaryOf(state);
  const isUp = report?.state === "primary" && !ledger.handover;
  return {
    archive: wanted.archive,
    ...(!ledger.systemID && !isUp && { source: wanted.source, locale: state.spec.locale }),
    ...(isUp && {
      systemID: ledger.systemID ?? report.systemID,
      timeline: Math.max(ledger.timeline, report.timeline ?? 0),
      promotion: undefined,
    }),
  };
}

function suspected(state: State): Partial<Ledger> {
  return { suspectSince: isPrimaryLost(state) ? (state.ledger.suspectSince ?? state.now) : undefined };
}

/** Only now may a name be forgotten, or more acknowledgements be counted on. */
function proven(state: State): Partial<Ledger> {
  const { ledger, spec } = state;
  const { names, acks, revision } = ledger.listed;
  if (ledger.handover || primaryOf(state).report?.proven !== revision) return {};
  const isDurable = acks >= acksFor(spec.replicas, spec.durability);
  return { proof: { names, acks }, open: ledger.open || isDurable };
}

export function acksFor(instances: number, durability: State["spec"]["durability"]): number {
  return durability === "Quorum" ? instances >> 1 : 0;
}

function seen(state: State): Partial<Ledger> {
  const entryOf = (member: Member, entry: Entry): Entry => {
    const isUp = isHealthy(state, member);
    return {
      ...entry,
      phase: isUp && entry.phase === "joining" ? "joined" : entry.phase,
      claim: isUp ? member.volume?.uid : entry.claim,
      node: member.pod?.node ?? entry.node,
      lostSince: member.nodeLost ? (entry.lostSince ?? state.now) : undefined,
    };
  };
  return {
    instances: state.ledger.instances.map((entry, at) => entryOf(state.members[at] as Member, entry)),
  };
}

/** More readers come at once. They go only when the load has stayed low. */
function loaded(state: State): Partial<Ledger> {
  const { ledger, members, now, spec } = state;
  const { maxReaders, queriesPerStandby, removeReadersAfter } = spec.autopilot;
  const standbys = members.filter((each) => each.name !== ledger.primary && isStaying(each));
  const load = standbys.filter(isAlive).reduce((sum, { report }) => sum + (report?.usage?.load ?? 0), 0);
  const needed = Math.ceil(load / queriesPerStandby) - standbys.filter(isVoter).length;
  const [fitting, count] = [
    Math.min(Math.max(needed, 0), maxReaders),
    Math.min(ledger.readers.count, maxReaders),
  ];
  if (!isServing(state)) return {};
  if (fitting >= count) return { readers: { count: fitting } };
  const { spareSince = now } = ledger.readers;
  return {
    readers:
      now - spareSince >= milliseconds(removeReadersAfter) ? { count: count - 1 } : { count, spareSince },
  };
}
