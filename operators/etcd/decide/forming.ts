// A cluster starts as one seed, empty or restored, and then grows like any other.
import type { Source } from "../ledger.ts";
import { minorOf } from "../versions.ts";
import { same, troubleOf } from "./facts.ts";
import { record, withChange, withMember } from "./records.ts";
import type { State, Step } from "./state.ts";

export function chooseSeed(state: State): Step | undefined {
  const { ledger, members, wanted } = state;
  if (ledger.formed) return undefined;
  const { source, step } = originOf(state);
  const seed = members.find(({ phase }) => phase === "seeding");
  const reason = source ? "Restoring" : "Bootstrapping";
  // What a seed holds was never served, so it can be thrown away.
  if (seed && source !== undefined && !same(seed.source, source)) return discard(state, seed.name);
  if (step) return seed && !seed.source ? discard(state, seed.name) : step;
  if (!seed) {
    const next = withMember(state, ledger, { phase: "seeding", settings: wanted, source });
    return { reason, message: `Starting from ${source?.title ?? "an empty member"}.`, acts: [record(next)] };
  }
  if (seed.source && !source) return discard(state, seed.name);
  if (seed.pod?.seeded) {
    const next = withChange(ledger, seed.name, { phase: "voter", source: undefined });
    const message = `Restored ${source?.title}, at revision ${seed.pod.seeded.revision}, into ${seed.name}.`;
    return {
      reason: "Restored",
      message,
      acts: [record(next, { formed: true, floor: seed.pod.seeded.bumpedTo })],
    };
  }
  if (same(seed.settings, wanted)) return undefined;
  if (seed.settings.image !== wanted.image) return discard(state, seed.name);
  const next = withChange(ledger, seed.name, { settings: wanted });
  return { reason, message: `Starting ${seed.name} again with the new spec.`, acts: [record(next)] };
}

export function awaitSeed({ ledger, members }: State): Step | undefined {
  const seed = members.find(({ phase }) => phase === "seeding");
  if (ledger.formed || !seed) return undefined;
  const { source, name, pod } = seed;
  if (!source) return { reason: "Bootstrapping", message: `Waiting for ${name}: ${troubleOf(seed)}.` };
  return pod?.problem
    ? {
        reason: "RestoreFailed",
        message: `Cannot restore ${source.title}: ${pod.problem}`,
        manner: "blocked",
      }
    : { reason: "Restoring", message: `Restoring ${source.title} into ${name}.` };
}

function discard({ ledger }: State, name: string): Step {
  const acts = [record(withChange(ledger, name, { phase: "removed" }))];
  return { reason: "StartingOver", message: `Discarding ${name}, since the spec has changed.`, acts };
}

/** The snapshot that the spec names, if any, or why it cannot be used yet. */
function originOf({ spec: { restore, version }, backups }: State): { source?: Source; step?: Step } {
  const { backup: name, s3, key } = restore ?? {};
  if (!name) return { source: s3 && { title: `s3://${s3.bucket}/${key}`, s3, key } };
  const backup = backups.find((each) => each.name === name);
  if (!backup?.done) {
    const message = `The EtcdBackup "${name}" ${backup ? "is not complete" : "does not exist"}.`;
    return { step: { reason: "BackupUnavailable", message, manner: backup ? undefined : "blocked" } };
  }
  const [made, wanted] = [minorOf(backup.done.version), minorOf(version)];
  if (wanted === made || wanted === made + 1) return { source: backup.done.source };
  const message = `The backup was made by etcd ${backup.done.version}: set spec.version to that minor or the next.`;
  return { step: { reason: "VersionRefused", message, manner: "blocked" } };
}
