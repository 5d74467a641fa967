// One change at a time: the failed leave first, newcomers enter as learners, and the surplus leaves last.
import { milliseconds } from "setpoint";
import { peerUrl } from "../names.ts";
import {
  canSpare,
  handOver,
  hasWrongClaim,
  isFit,
  isHealthy,
  isInPlace,
  isWiped,
  leaderOf,
  quorumOf,
  same,
  troubleOf,
  votersOf,
} from "./facts.ts";
import { record, withChange, withMember } from "./records.ts";
import type { Member, State, Step } from "./state.ts";

/** A learner whose process runs may be receiving gigabytes. */
const TIME_TO_CATCH_UP = 30 * 60_000;
/** After this long, a learner that has not started no longer holds up other work. */
const TIME_TO_START = 60_000;

export function removeStranger({ group, members, place }: State): Step | undefined {
  const stranger = group?.roster.find(({ name }) => !members.some((member) => member.name === name));
  if (!stranger) return undefined;
  const { id, name, isLearner, hasStarted } = stranger;
  // An addition that timed out can land after the operator has given it up.
  if (isLearner && !hasStarted && name.startsWith(`${place.name}-`))
    return {
      reason: "RemovingMember",
      message: `Removing ${name}, which never started.`,
      acts: [{ do: "remove", id }],
    };
  const [moved, hex] = [members.find((member) => member.id === id), BigInt(id).toString(16)];
  const remedy = moved ? `update ${hex} --peer-urls=${peerUrl(place, moved.name)}` : `remove ${hex}`;
  const message = `etcd lists a member, ${name}, that the operator did not put there. Nothing is changed until you run: etcdctl member ${remedy}`;
  return { reason: "UnknownMember", message, manner: "blocked" };
}

export function removeFailed(state: State): Step | undefined {
  const member = state.members.find((each) => hasFailed(state, each) && canRemove(state, each));
  return (
    member && removal(state, member, "ReplacingMember", `Removing ${member.name}: ${troubleOf(member)}.`)
  );
}

function hasFailed(state: State, member: Member): boolean {
  const { phase, pod, downSince = state.now, nodeLost, proven, settings } = member;
  if (isWiped(member) || (member.claim?.deleting && member.downSince !== undefined)) return true;
  if (phase === "joining" && !pod?.started && hasWrongClaim(state, member)) return true;
  const [down, patience] = [state.now - downSince, milliseconds(state.spec.autopilot.replaceAfter)];
  if (down < patience) return false;
  if (nodeLost) return true;
  // If new settings are what it cannot run, a replacement would only meet them in its turn.
  if (phase === "voter") return proven || same(settings, leaderOf(state)?.settings);
  // Nor would one find room where this learner has found none.
  const isAtWork = phase === "joining" && pod?.restarts === 0 && !pod.problem;
  return member.node !== undefined && (!isAtWork || down >= TIME_TO_CATCH_UP);
}

/** Those who stay must have a quorum among themselves, and so hold every acknowledged write. */
function canRemove(state: State, member: Member): boolean {
  const staying = votersOf(state).filter((each) => each !== member);
  return staying.filter((each) => isHealthy(state, each)).length >= quorumOf(staying.length);
}

function removal(state: State, member: Member, reason: string, message: string): Step {
  const { id, name } = member;
  if (!id) return { reason, message, acts: [record(withChange(state.ledger, name, { phase: "removed" }))] };
  const away = name === state.group?.leader && handOver(state, member, ({ claim }) => !claim?.deleting);
  return away
    ? { reason, message: `Moving leadership away from ${name}.`, acts: [away] }
    : { reason, message, acts: [{ do: "remove", id }] };
}

/** A voter whose claim was deleted is not counted: a newcomer takes its data before it goes. */
function keptOf(state: State): Member[] {
  return votersOf(state).filter(({ claim }) => !claim?.deleting);
}

function newcomerOf({ members }: State): Member | undefined {
  return members.find(({ phase }) => phase === "joining" || phase === "learner");
}

export function shrink(state: State): Step | undefined {
  const [voters, kept, newcomer] = [votersOf(state), keptOf(state), newcomerOf(state)];
  const { replicas } = state.spec;
  if (newcomer && (kept.length >= replicas || newcomer.claim?.deleting))
    return removal(state, newcomer, "ScalingIn", `Removing the learner ${newcomer.name}.`);
  if (voters.length <= replicas) return undefined;
  const crowded = (member: Member): boolean =>
    voters.some((each) => each !== member && each.node === member.node);
  const rank = (member: Member): number =>
    8 * Number(!isHealthy(state, member)) +
    4 * Number(member.claim?.deleting ?? false) +
    2 * Number(crowded(member)) +
    Number(member.name !== state.group?.leader);
  const [member] = voters.toReversed().sort((a, b) => rank(b) - rank(a));
  if (!member || !canRemove(state, member) || (isHealthy(state, member) && !canSpare(state, member)))
    return undefined;
  return removal(state, member, "ScalingIn", `Removing ${member.name}.`);
}

export function grow(state: State): Step | undefined {
  const [newcomer, leader] = [newcomerOf(state), leaderOf(state)];
  if (!leader) return undefined;
  const reason = "AddingMember";
  const allFit = votersOf(state).every((member) => isFit(state, member));
  // The leader's settings are known to work, which those of the spec may not be.
  const { settings } = leader;
  if (!newcomer) {
    if (!allFit || keptOf(state).length >= state.spec.replicas) return undefined;
    const next = withMember(state, state.ledger, { phase: "joining", settings });
    return { reason, message: `Adding ${next.members.at(-1)?.name}.`, acts: [record(next)], quiet: true };
  }
  const { name, id, phase, pod, downSince = state.now } = newcomer;
  if (!id) {
    const acts = [{ do: "addLearner", member: name } as const];
    return allFit ? { reason, message: `Adding ${name} as a learner.`, acts } : undefined;
  }
  if (phase === "learner" && isInPlace(newcomer) && isHealthy(state, newcomer))
    return { reason, message: `Promoting ${name}.`, acts: [{ do: "promote", id }] };
  if (!pod?.started && !same(newcomer.settings, settings)) {
    const next = withChange(state.ledger, name, { settings, proven: false });
    return { reason, message: `Starting ${name} again with the new settings.`, acts: [record(next)] };
  }
  return pod?.started || state.now - downSince < TIME_TO_START ? awaitNewcomer(state) : undefined;
}

export function awaitNewcomer(state: State): Step | undefined {
  const newcomer = newcomerOf(state);
  return (
    newcomer && { reason: "AddingMember", message: `Waiting for ${newcomer.name}: ${troubleOf(newcomer)}.` }
  );
}
