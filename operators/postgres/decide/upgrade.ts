// A new major version: rehearse and back up, stop the primary, run pg_upgrade on its volume, and clone the rest.
import { majorOf } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { isHealthy, isServing, isStaying, primaryOf, record, troublesOf } from "./facts.ts";
import type { State, Step } from "./state.ts";

const REASON = "Upgrading";

/** Until the ledger names the new version, the old data is untouched, so an upgrade can be given up at any point. */
export function continueUpgrade(state: State): Step | undefined {
  const { ledger, wanted, generation, name } = state;
  const { task, backup } = state.upgrade;
  const { upgrade } = ledger;
  if (task && !task.terminating && !task.isCurrent)
    return {
      reason: REASON,
      message: "Removing the upgrade's Pod.",
      acts: [{ do: "endUpgrade" }],
      quiet: true,
    };
  if (!upgrade) return undefined;
  const { stage, launch, parameters } = upgrade;
  const verdict = task?.isCurrent && !task.terminating ? task.verdict : undefined;
  const giveUp = (message: string, failure?: string): Step => ({
    reason: "UpgradeAbandoned",
    message,
    acts: [
      record(state, {
        upgrade: undefined,
        failedUpgrade: failure ? { generation, message: failure } : undefined,
      }),
    ],
  });
  if (digestOf([launch, parameters]) !== digestOf([wanted.launch, wanted.parameters]))
    return giveUp(`The spec has changed, so the cluster stays on ${ledger.major}.`);
  if (verdict && !verdict.passed)
    return giveUp(`The cluster stays on ${ledger.major}: ${verdict.message}`, verdict.message);

  if (stage === "preparing") {
    // Meanwhile the other rules tend the cluster.
    if (!isServing(state)) return undefined;
    if (!task)
      return {
        reason: REASON,
        message: `Rehearsing the upgrade to ${launch.version}.`,
        acts: [{ do: "startUpgrade" }],
      };
    if (verdict && ledger.archive && !backup)
      return { reason: REASON, message: `Backing up ${name} first.`, acts: [{ do: "backUpForUpgrade" }] };
    if (!verdict || (ledger.archive && !backup?.done) || unwellIn(state).length > 0) return undefined;
    return {
      reason: REASON,
      message: `Stopping ${ledger.primary} for pg_upgrade.`,
      acts: [record(state, { upgrade: { ...upgrade, stage: "running" } })],
    };
  }
  if (verdict?.systemID) return commit(state, verdict.systemID);
  if (!task && !primaryOf(state).pod)
    return { reason: REASON, message: "Running pg_upgrade.", acts: [{ do: "startUpgrade" }], quiet: true };
  return undefined;
}

function commit(state: State, systemID: string): Step {
  const { ledger, wanted, upgrade } = state;
  const { launch, parameters } = wanted;
  const next = record(state, {
    upgrade: undefined,
    major: majorOf(launch.version),
    systemID,
    timeline: 1,
    epoch: ledger.epoch + 1,
    lineage: upgrade.lineage,
    archive: ledger.archive && {
      ...ledger.archive,
      folder: ledger.archive.folder.replace(/[^/]+$/, upgrade.lineage),
    },
    instances: ledger.instances.map((each) => ({ ...each, launch, parameters })),
  });
  return {
    reason: REASON,
    message: `The data is now of PostgreSQL ${launch.version}. The standbys are cloned again.`,
    acts: [next],
  };
}

function unwellIn(state: State): State["members"] {
  return state.members.filter((each) => isStaying(each) && !each.reader && !isHealthy(state, each));
}

export function awaitUpgrade({ ledger }: State): Step | undefined {
  return ledger.upgrade?.stage === "running"
    ? { reason: REASON, message: `pg_upgrade is at work on the volume of ${ledger.primary}.` }
    : undefined;
}

/** It speaks whenever the spec has another major version, so no instance is given that image early. */
export function beginUpgrade(state: State): Step | undefined {
  const { ledger, wanted, generation, spec, now } = state;
  const { launch, parameters } = wanted;
  const blocked = (reason: string, message: string): Step => ({ reason, message, manner: "blocked" });
  if (majorOf(launch.version) === ledger.major) return undefined;
  if (majorOf(launch.version) < ledger.major)
    return blocked(
      "VersionRefused",
      `The data is of PostgreSQL ${ledger.major}, which ${launch.version} cannot read.`,
    );
  if (ledger.failedUpgrade?.generation === generation)
    return blocked(
      "UpgradeCheckFailed",
      `The cluster stays on ${ledger.major}. ${ledger.failedUpgrade.message} Mend that and change the spec to try again, or revert the version.`,
    );
  if (!ledger.archive && !spec.upgradeWithoutBackup)
    return blocked(
      "BackupNeeded",
      "A major upgrade begins with a backup: set spec.backup, or spec.upgradeWithoutBackup.",
    );
  const unwell = unwellIn(state);
  if (unwell.length > 0)
    return { reason: REASON, message: `The upgrade waits for every instance. ${troublesOf(unwell)}` };
  const problem = state.upgrade.backup?.problem;
  if (ledger.upgrade)
    return {
      reason: REASON,
      message: problem
        ? `The upgrade's backup is failing: ${problem}`
        : "Waiting for the rehearsal and the backup.",
    };
  return {
    reason: REASON,
    message: `Upgrading from ${ledger.major} to ${launch.version}.`,
    acts: [
      record(state, {
        upgrade: { stage: "preparing", since: now, launch, parameters },
        failedUpgrade: undefined,
      }),
    ],
  };
}
