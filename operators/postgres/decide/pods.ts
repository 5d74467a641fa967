// Each instance has a Pod as its entry says, behind the right Service.
import { digestOf } from "../messages.ts";
import { isHealthy, isServing, isStaying } from "./facts.ts";
import type { Act, Member, Role, State, Step } from "./state.ts";

const KILLED = 137;

export function route(state: State): Step | undefined {
  // The old primary leaves its Service before the new one enters.
  const acts = state.members
    .flatMap((member) => {
      const role = roleOf(state, member);
      return member.pod && member.pod.role !== role
        ? ({ do: "route", member: member.name, role } as const)
        : [];
    })
    .sort((a, b) => Number(a.role === "primary") - Number(b.role === "primary"));
  return acts.length > 0
    ? { reason: "Routing", message: "Updating the Services.", acts, quiet: true }
    : undefined;
}

function roleOf(state: State, member: Member): Role {
  const { open, handover, promotion, primary } = state.ledger;
  // After a clean shutdown it refuses clients at once, where an empty Service would leave them hanging.
  if (member.pod?.role === "primary" && (handover?.shutdown || (promotion && !handover))) return "primary";
  if (member.name === primary)
    return open && handover?.stage !== "electing" && !promotion ? "primary" : "none";
  if (!isStaying(member)) return "none";
  // With no primary, what a standby has is the freshest that there is.
  const stays = !isServing(state) && member.pod?.role === "replica";
  return stays || isHealthy(state, member) || (member.pod?.role === "replica" && isSettling(state))
    ? "replica"
    : "none";
}

/** Standbys take a moment to attach to a new primary, and need not drop their readers for it. */
function isSettling({ ledger, now }: State): boolean {
  return now - Date.parse(ledger.lastHandover?.time ?? "") < 10_000;
}

export function tendPods(state: State): Step | undefined {
  const member = state.members.find(({ volume }) => volume?.unfit && !volume.deleting)?.name;
  if (member) {
    const acts: Act[] = [
      { do: "deleteVolume", member },
      { do: "stop", member },
    ];
    return { reason: "ReplacingClaim", message: `Replacing the unbound claim of ${member}.`, acts };
  }
  const acts = state.members.flatMap((member) => actOn(state, member) ?? []);
  const told = acts.map((act) => `${act.do === "start" ? "Starting" : "Stopping"} ${act.member}.`);
  return acts.length > 0
    ? { reason: "MemberStarting", message: told.join(" "), acts, quiet: true }
    : undefined;
}

function actOn({ ledger, upgrade }: State, member: Member): (Act & { member: string }) | undefined {
  const { name, pod, volume, phase, launch, claim } = member;
  const isUpgrading =
    name === ledger.primary && (ledger.upgrade?.stage === "running" || upgrade.task?.stage === "running");
  const isWanted = phase !== "setAside" && !isUpgrading;
  if (!pod) {
    // A volume that is gone is not made again under its name, where it could pass for the old one.
    const hasVolume = volume ? !volume.deleting : claim === undefined && isStaying(member);
    return isWanted && hasVolume ? { do: "start", member: name } : undefined;
  }
  // A new Pod is quicker than the kubelet's backoff, which is meant for programs that fail by themselves.
  const wasKilled =
    pod.backingOff &&
    pod.lastExit?.code === KILLED &&
    pod.lastExit.reason !== "OOMKilled" &&
    !volume?.deleting;
  const isStale = !isWanted || pod.failed || wasKilled || pod.launch !== digestOf(launch);
  return isStale && !pod.terminating ? { do: "stop", member: name } : undefined;
}
