// New settings reach one member at a time: the unhealthy first, the leader last, and after a snapshot.

import { stampOf } from "setpoint/stateful";
import type { Settings } from "../ledger.ts";
import { minorOf } from "../versions.ts";
import { canSpare, handOver, isHealthy, isInPlace, isOut, leaderOf, same, votersOf } from "./facts.ts";
import { record, withChange } from "./records.ts";
import type { Member, State, Step } from "./state.ts";
import { minorInForce, targetOf } from "./target.ts";

/** A snapshot older than this is taken again. */
const FRESH = 3600_000;

/** The settings that could harm the data. */
function riskOf(settings: Settings | undefined): unknown {
  return [settings?.version, settings?.image, settings?.options];
}

/** A member that is out anyway gets the target first: that is how a corrected spec heals it. */
export function mendMember(state: State): Step | undefined {
  const [voters, target] = [votersOf(state), targetOf(state)];
  const pioneers = voters.filter(({ settings }) => same(settings, target));
  // Settings that have not been seen to run go to no second member.
  if (pioneers.length > 0 && !pioneers.some((each) => each.proven || (isInPlace(each) && each.pod?.started)))
    return undefined;
  const broken = dueFor(state, target).filter((each) => !each.nodeLost && isBroken(state, each));
  const member = broken.find(({ proven }) => !proven) ?? broken[0];
  if (!member) return undefined;
  if (state.group) return preparation(state, target) ?? restart(state, member, target);
  // With no quorum there can be no snapshot, so no upgrade begins.
  const begun = voters.some(({ settings }) => !same(riskOf(settings), riskOf(state.ledger.settled)));
  const isKnown = [state.ledger.settled, ...voters.map(({ settings }) => settings)].some(
    (settings) => settings?.version === target.version,
  );
  return isKnown || begun ? restart(state, member, target) : undefined;
}

function dueFor(state: State, target: Settings): Member[] {
  return votersOf(state).filter(({ settings, claim }) => !same(settings, target) && !claim?.deleting);
}

function isBroken(state: State, member: Member): boolean {
  return isOut(state, member) || (isMislabelled(member) && canSpare(state, member));
}

/** Its image holds another minor version than the spec said. */
export function isMislabelled(member: Member): boolean {
  const { report, settings } = member;
  return isInPlace(member) && report !== undefined && minorOf(report.version) !== minorOf(settings.version);
}

/** Runs only when every voter is fit. */
export function rollOn(state: State): Step | undefined {
  const [target, leader] = [targetOf(state), leaderOf(state)];
  const due = dueFor(state, target);
  const member = due.findLast((each) => each !== leader) ?? due[0];
  if (!member) return downgrade(state, target);
  const away = member === leader && handOver(state, member, (each) => !due.includes(each));
  const message = `Moving leadership away from ${member.name}.`;
  return (
    preparation(state, target) ??
    (away ? { reason: "RollingOut", message, acts: [away] } : restart(state, member, target))
  );
}

function restart({ ledger }: State, { name }: Member, settings: Settings): Step {
  const next = withChange(ledger, name, { settings, proven: false });
  const message = `Restarting ${name} on etcd ${settings.version} with the new settings.`;
  return { reason: "RollingOut", message, acts: [record(next, { snapshot: undefined })] };
}

function preparation(state: State, target: Settings): Step | undefined {
  return snapshot(state, target) ?? downgrade(state, target);
}

function snapshot(state: State, target: Settings): Step | undefined {
  const { ledger, spec, backups, now, place } = state;
  const known = [ledger.settled, ...votersOf(state).map(({ settings }) => settings)];
  if (spec.upgradeBackups === 0 || known.some((each) => same(riskOf(each), riskOf(target)))) return undefined;
  const backup = backups.find(({ name }) => name === ledger.snapshot);
  if (backup?.done && now - backup.done.time < FRESH) return undefined;
  const reason = "TakingSnapshot";
  if (!backup || backup.done) {
    const name = ledger.snapshot && !backup ? ledger.snapshot : `${place.name}-upgrade-${stampOf(now)}`;
    const acts = [record(ledger, { snapshot: name }), { do: "snapshot", name } as const];
    return { reason, message: `Taking the backup ${name} before the upgrade.`, acts };
  }
  if (!backup.problem) return { reason, message: `Waiting for the backup ${backup.name}.` };
  const message = `The upgrade waits for the backup ${backup.name}, unless spec.upgradeBackups is 0: ${backup.problem}`;
  return { reason: "UpgradeBackupFailed", message, manner: "blocked" };
}

/** etcd must first agree to a downgrade, and rewrite every member's storage for it. */
function downgrade(state: State, target: Settings): Step | undefined {
  const [reason, version] = ["Downgrading", `3.${minorOf(target.version)}.0`];
  const agreed = leaderOf(state)?.report?.downgradeTo;
  if (agreed && minorOf(agreed) !== minorOf(version))
    return {
      reason,
      message: "Cancelling the downgrade.",
      acts: [{ do: "downgrade", action: "CANCEL", version }],
    };
  if (minorOf(version) >= minorInForce(state)) return undefined;
  if (!agreed)
    return {
      reason,
      message: `Enabling a downgrade to ${version}.`,
      acts: [{ do: "downgrade", action: "ENABLE", version }],
    };
  const isReady = (member: Member): boolean =>
    isHealthy(state, member) && minorOf(member.report?.storageVersion ?? "") === minorOf(version);
  return votersOf(state).every(isReady)
    ? undefined
    : { reason, message: "Waiting for every member's storage to step back." };
}
