// After most volumes are lost. New seeds are made from copies, so until one is chosen nothing is given up.
import { milliseconds } from "setpoint";
import type { Ledger, Settings, Source } from "../ledger.ts";
import { isDoomed, isLost, same, troublesOf, votersOf } from "./facts.ts";
import { record, withMember } from "./records.ts";
import type { Backup, Member, State, Step } from "./state.ts";

const reason = "Recovering";

export function beginOrAbandonRecovery(state: State): Step | undefined {
  const { ledger, spec, now, watchingSince } = state;
  const isCalledFor = isDoomed(state) && hasMeans(state);
  if (ledger.recovering && !isCalledFor) {
    const message = "The recovery is called off, and the old members are started again.";
    const cleared = withoutSeeds(ledger, () => true);
    return { reason, message, acts: [record(cleared, { recovering: undefined })] };
  }
  const since = Math.max(ledger.doomedSince ?? now, watchingSince);
  if (ledger.recovering || !isCalledFor || now - since < milliseconds(spec.recovery.after)) return undefined;
  const message = `Quorum is lost for good (${troublesOf(votersOf(state).filter(isLost))}). Stopping the other members.`;
  const recovering = survivorsOf(state).map(({ name }) => name);
  return { reason, message, acts: [record(ledger, { recovering })] };
}

export function recover(state: State): Step | undefined {
  const { ledger, members } = state;
  if (!ledger.recovering) return explainDoom(state);
  const running = members.filter((each) => each.phase !== "seeding" && each.pod && !isLost(each));
  if (running.length > 0)
    return { reason, message: `Waiting for ${running.map(({ name }) => name).join(", ")} to stop.` };

  const seeds = members.filter(({ phase }) => phase === "seeding");
  const sources = sourcesOf(state, seeds);
  const isStale = (seed: { source?: Source }): boolean =>
    !sources.some(({ source }) => same(source, seed.source));
  if (seeds.some(isStale))
    return {
      reason,
      message: "Discarding a copy that is no longer wanted.",
      acts: [record(withoutSeeds(ledger, isStale))],
    };
  const missing = sources.find(({ source }) => !seeds.some((seed) => same(seed.source, source)));
  if (missing) {
    const next = withMember(state, ledger, { phase: "seeding", ...missing });
    return { reason, message: `Making a new member from ${missing.source.title}.`, acts: [record(next)] };
  }
  const failing = seeds.find(({ pod }) => pod?.problem && !pod.seeded);
  if (failing) {
    const message = `Cannot use ${failing.source?.title}, which may be the newest copy; delete it to go on without it. The cause: ${failing.pod?.problem}`;
    return { reason: "RecoveryFailed", message, manner: "blocked" };
  }
  if (seeds.some(({ pod }) => !pod?.seeded)) return { reason, message: "Waiting for the copies." };
  const best = bestOf(seeds);
  return best
    ? adopt(state, best)
    : {
        reason: "RecoveryFailed",
        message: "No surviving volume holds data, and there is no backup to use.",
        manner: "blocked",
      };
}

/** Once a survivor is stopped, its node says nothing about its volume, so only deleting its claim rules it out. */
function survivorsOf(state: State): Member[] {
  const survives = (member: Member): boolean =>
    member.claim?.deleting === false && (state.ledger.recovering?.includes(member.name) || !isLost(member));
  return state.spec.recovery.from.includes("Survivor") ? votersOf(state).filter(survives) : [];
}

function newestBackup({ backups, spec }: State): Backup["done"] {
  const done = backups.flatMap((backup) => (backup.ours && backup.done) || []);
  return spec.recovery.from.includes("Backup") ? done.sort((a, b) => b.time - a.time)[0] : undefined;
}

function hasMeans(state: State): boolean {
  return survivorsOf(state).length > 0 || newestBackup(state) !== undefined;
}

/** Every survivor is copied. The backup is restored as well only if it proves newer than them all. */
function sourcesOf(state: State, seeds: readonly Member[]): { source: Source; settings: Settings }[] {
  const survivors = survivorsOf(state).map(({ name, settings, proven }) => ({
    source: { title: `the volume claim ${name}`, survivor: name },
    settings: proven ? settings : (state.ledger.settled ?? settings),
  }));
  const copies = survivors.map(({ source }) => seeds.find((seed) => same(seed.source, source)));
  const backup = newestBackup(state);
  if (!backup || !copies.every((copy) => copy?.pod?.seeded)) return survivors;
  const isNewer = copies.every((copy) => revisionOf(copy) < BigInt(backup.revision));
  return isNewer
    ? [...survivors, { source: backup.source, settings: state.ledger.settled ?? state.wanted }]
    : survivors;
}

function revisionOf(seed: Member | undefined): bigint {
  return BigInt(seed?.pod?.seeded?.revision ?? -1);
}

/** Each copy is a prefix of the one history, so the highest revision holds all that the others do. */
function bestOf(seeds: readonly Member[]): Member | undefined {
  return seeds
    .filter((seed) => revisionOf(seed) >= 0n)
    .sort((a, b) => Number(revisionOf(b) - revisionOf(a)))[0];
}

function adopt(state: State, best: Member): Step {
  const { ledger, now } = state;
  const old = state.members.filter(({ phase }) => phase !== "seeding");
  const { revision, bumpedTo } = best.pod?.seeded ?? {};
  const backup = best.source?.survivor ? undefined : newestBackup(state);
  const message = [
    `Recovered from ${best.source?.title}${backup ? `, taken at ${new Date(backup.time).toISOString()}` : ""}.`,
    `Writes after revision ${revision} may have been lost.`,
    !bumpedTo && "This etcd cannot bump the revision, so restart every client that watches or caches.",
    `The old volumes are kept: ${old.flatMap(({ name, claim }) => (claim ? name : [])).join(", ") || "there were none"}.`,
  ]
    .filter(Boolean)
    .join(" ");
  const members = ledger.members.map((entry) => {
    if (entry.name === best.name) return { ...entry, phase: "voter" as const, source: undefined };
    return { ...entry, phase: entry.phase === "seeding" ? ("removed" as const) : ("setAside" as const) };
  });
  const recovery = { time: new Date(now).toISOString(), message };
  const afresh = { recovering: undefined, doomedSince: undefined, clusterID: undefined, snapshot: undefined };
  return {
    reason: "Recovered",
    message,
    acts: [record(ledger, { members, recovery, floor: bumpedTo, ...afresh })],
  };
}

function withoutSeeds(ledger: Ledger, which: (seed: { source?: Source }) => boolean): Ledger {
  const members = ledger.members.map((entry) =>
    entry.phase === "seeding" && which(entry) ? { ...entry, phase: "removed" as const } : entry,
  );
  return { ...ledger, members };
}

function explainDoom(state: State): Step | undefined {
  if (!isDoomed(state)) return undefined;
  const { from, after } = state.spec.recovery;
  const lost = `Most members are lost (${troublesOf(votersOf(state).filter(isLost))}).`;
  if (hasMeans(state))
    return { reason: "QuorumLost", message: `${lost} Recovery begins if that lasts ${after}.` };
  const remedy =
    from.length === 0
      ? "Bring them back, or set spec.recovery.from to accept the loss of recent writes."
      : `There is no ${from.join(" or ").toLowerCase()} to recover from.`;
  return { reason: "QuorumLost", message: `${lost} ${remedy}`, manner: "blocked" };
}
