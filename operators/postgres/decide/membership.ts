// Which instances there are, and which of them commits wait for. These rules run only under a serving primary.
import { milliseconds } from "setpoint";
import type { Entry } from "../ledger.ts";
import { instanceName } from "../names.ts";
import { switchOver } from "./election.ts";
import { isHealthy, isStaying, isVoter, primaryOf, record, troublesOf, withEntry } from "./facts.ts";
import { acksFor } from "./notes.ts";
import type { Act, Member, State, Step } from "./state.ts";

/** Why an instance must make way for another, if it must. */
function doomOf({ now, spec }: State, { volume, claim, lostSince, node }: Member): string | undefined {
  if (volume ? volume.deleting : claim !== undefined) return "its volume claim was deleted";
  const isLost = lostSince !== undefined && now - lostSince >= milliseconds(spec.autopilot.replaceAfter);
  return isLost ? `its node ${node} is lost` : undefined;
}

/** A standby that could take over now, with the least lag, on a node that takes Pods. */
export function successorOf(state: State): Member | undefined {
  const lag = primaryOf(state).report?.lag ?? {};
  const cost = ({ name, cordoned }: Member): number => (cordoned ? Infinity : (lag[name]?.bytes ?? 0));
  return state.members.filter((each) => canTakeOver(state, each)).sort((a, b) => cost(a) - cost(b) || 0)[0];
}

function canTakeOver(state: State, member: Member): boolean {
  const { names } = state.ledger.listed;
  return names.includes(member.name) && isVoter(member) && isHealthy(state, member) && !doomOf(state, member);
}

export function movePrimary(state: State): Step | undefined {
  const { switchTo, members } = state;
  const primary = primaryOf(state);
  if (switchTo !== undefined) {
    const target = members.find(({ name }) => name === switchTo);
    const forget: Act = { do: "forgetSwitch" };
    if (target && canTakeOver(state, target)) {
      const step = switchOver(state, switchTo, "it was asked for");
      return { ...step, acts: [...(step.acts ?? []), forget] };
    }
    const why =
      target === primary ? "it is the primary already" : "it is no healthy standby that commits wait for";
    return {
      reason: "SwitchoverRefused",
      message: `Not switching to ${JSON.stringify(switchTo.slice(0, 63))}: ${why}.`,
      acts: [forget],
    };
  }
  const successor = successorOf(state);
  const why =
    doomOf(state, primary) ?? (primary.cordoned && !successor?.cordoned ? "its node is cordoned" : undefined);
  return why && successor ? switchOver(state, successor.name, why) : undefined;
}

/** An instance that is to go stays at work until nothing counts on it. */
export function retire(state: State): Step | undefined {
  const { members, ledger } = state;
  const standbys = members.filter((each) => each.name !== ledger.primary && isStaying(each));
  const leave = (member: Member, why: string): Step => ({
    reason: "Retiring",
    message: `Retiring ${member.name}: ${why}.`,
    acts: [record(state, withEntry(ledger, member.name, { phase: "leaving" }))],
  });
  for (const member of standbys) {
    const doom = doomOf(state, member);
    if (doom) return leave(member, doom);
  }
  for (const [reader, most] of [
    [false, votersWanted(state) - 1],
    [true, ledger.readers.count],
  ] as const) {
    const group = standbys.filter((each) => each.reader === reader);
    const spare = group.findLast((each) => !isHealthy(state, each)) ?? group.at(-1);
    if (spare && group.length > most)
      return leave(spare, reader ? "the load has fallen" : "the spec asks for fewer");
  }
  return undefined;
}

/** A primary that is alone needs a standby to hand over to. */
function votersWanted(state: State): number {
  return Math.max(state.spec.replicas, doomOf(state, primaryOf(state)) ? 2 : 1);
}

/** A newcomer runs what the primary does, which is known to work. */
export function add(state: State): Step | undefined {
  const { ledger } = state;
  const { launch, parameters } = primaryOf(state);
  const readers = ledger.instances.filter((each) => each.reader && isStaying(each)).length;
  const needsVoter = ledger.instances.filter(isVoter).length < votersWanted(state);
  if (!needsVoter && readers >= ledger.readers.count) return undefined;
  const entry: Entry = {
    name: instanceName(state.name, ledger.next),
    reader: !needsVoter,
    phase: "joining",
    launch,
    parameters,
  };
  return {
    reason: "AddingMember",
    message: `Adding ${entry.name} as a ${needsVoter ? "standby" : "reader, for the load"}.`,
    acts: [record(state, { next: ledger.next + 1, instances: [...ledger.instances, entry] })],
  };
}

/**
 * A name is listed once it has caught up, and stays until another has taken its place, however long it is down.
 * What an election may assume is weakened in the same write, before the primary can act on the list.
 */
export function relist(state: State): Step | undefined {
  const { ledger, spec } = state;
  const { listed, proof } = ledger;
  const others = ledger.instances.filter(({ name }) => name !== ledger.primary);
  const joined = others.filter((each) => isVoter(each) && each.phase === "joined").map(({ name }) => name);
  const fillers = state.members
    .filter(({ name }) => listed.names.includes(name) && !joined.includes(name))
    .sort((a, b) => Number(isHealthy(state, b)) - Number(isHealthy(state, a)))
    .map(({ name }) => name);
  const names = [...joined, ...fillers.slice(0, Math.max(spec.replicas - 1 - joined.length, 0))].sort();
  const acks = Math.min(
    acksFor(spec.replicas, spec.durability),
    Math.max(listed.acks, acksFor(names.length + 1, spec.durability)),
  );
  if (names.join() === listed.names.join() && acks === listed.acks) return undefined;
  const weaker = { names: [...new Set([...proof.names, ...names])].sort(), acks: Math.min(proof.acks, acks) };
  return {
    reason: "ChangingQuorum",
    message:
      acks > 0 ? `Commits now wait for ${acks} of ${names.join(", ")}.` : "Commits wait for no standby.",
    acts: [record(state, { listed: { names, acks, revision: listed.revision + 1 }, proof: weaker })],
    quiet: acks === 0 && listed.acks === 0,
  };
}

export function remove(state: State): Step | undefined {
  const { members, ledger } = state;
  const gone = members.find((each) => !isStaying(each) && !ledger.proof.names.includes(each.name));
  if (!gone) return undefined;
  const { name: member, phase } = gone;
  const instances = ledger.instances.filter(({ name }) => name !== member);
  return {
    reason: "RemovingMember",
    message: `Removing ${member}, and ${phase === "setAside" ? "keeping" : "deleting"} its volume.`,
    acts: [
      { do: phase === "setAside" ? "setAside" : "deleteVolume", member },
      { do: "stop", member },
      record(state, { instances }),
    ],
  };
}

export function awaitInstances(state: State): Step | undefined {
  const { members, ledger } = state;
  const unwell = members.filter((each) => isStaying(each) && !isHealthy(state, each));
  // Readers come and go with the load, and the cluster is no less ready for it.
  if (unwell.length > 0)
    return {
      reason: "MembersNotReady",
      message: troublesOf(unwell),
      manner: unwell.every(({ reader }) => reader) ? "routine" : undefined,
    };
  const isProven = ledger.open && primaryOf(state).report?.proven === ledger.listed.revision;
  return isProven
    ? undefined
    : {
        reason: "ChangingQuorum",
        message: "Waiting for the standbys to hold all that came before the present list.",
      };
}
