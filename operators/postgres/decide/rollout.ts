// Brings a changed image, Pod or parameter to one instance at a time: the standbys, and then the primary.
import { digestOf } from "../messages.ts";
import { switchOver } from "./election.ts";
import { isHealthy, isInPlace, isStaying, primaryOf, record, troubleOf, withEntry } from "./facts.ts";
import { successorOf } from "./membership.ts";
import type { Member, State, Step } from "./state.ts";

function isCurrent({ wanted }: State, { launch, parameters }: Member): boolean {
  return digestOf([launch, parameters]) === digestOf([wanted.launch, wanted.parameters]);
}

/** It has shown that it can run with what it was given. */
function isSettled(state: State, member: Member): boolean {
  const { problem, pending = [] } = member.report?.parameters ?? {};
  return isHealthy(state, member) && isInPlace(member) && !problem && pending.length === 0;
}

function update(state: State, { name }: Member, launch = state.wanted.launch): Step {
  const { ledger, wanted } = state;
  const acts = [record(state, withEntry(ledger, name, { launch, parameters: wanted.parameters }))];
  return { reason: "RollingOut", message: `Updating ${name}.`, acts };
}

function restart(state: State, { name, report }: Member): Step {
  const acts = [record(state, withEntry(state.ledger, name, { restartedAt: state.now }))];
  return {
    reason: "RollingOut",
    message: `Restarting ${name} for ${report?.parameters?.pending.join(", ")}.`,
    acts,
  };
}

/** A primary that cannot run with what it was given, and that nobody can replace, is given the mended spec. */
export function mendPrimary(state: State): Step | undefined {
  const { ledger, wanted } = state;
  const primary = primaryOf(state);
  const isFailing = !ledger.systemID || primary.pod?.problem || primary.report?.problem;
  const fits = !ledger.systemID || Number.parseInt(wanted.launch.version, 10) === ledger.major;
  if (!isFailing || !fits || isCurrent(state, primary) || primary.report?.state === "primary")
    return undefined;
  if (ledger.systemID) return ledger.proof.names.length === 0 ? update(state, primary) : undefined;
  const major = Number.parseInt(wanted.launch.version, 10);
  const instances = withEntry(ledger, primary.name, { launch: wanted.launch, parameters: wanted.parameters });
  return {
    reason: "RollingOut",
    message: `Updating ${primary.name}.`,
    acts: [record(state, { ...instances, major })],
  };
}

export function rollOut(state: State): Step | undefined {
  const primary = primaryOf(state);
  // Readers go first: nothing waits for them.
  const standbys = state.members
    .filter((each) => each !== primary && isStaying(each))
    .sort((a, b) => Number(b.reader) - Number(a.reader));
  const all = [...standbys, primary];
  const awaitsRestart = (each: Member): boolean =>
    isHealthy(state, each) &&
    isInPlace(each) &&
    !each.report?.parameters?.problem &&
    Boolean(each.report?.parameters?.pending.length);
  const unsettled = all.filter((each) => !isSettled(state, each) && !awaitsRestart(each));

  // One that is in trouble loses nothing by the change, unless another has been given it and has yet to cope.
  const trying = unsettled.find((each) => isCurrent(state, each));
  const ailing = unsettled.find(
    (each) => !isCurrent(state, each) && (each !== primary || each.report?.parameters?.problem),
  );
  if (ailing && !trying) return update(state, ailing, ailing === primary ? primary.launch : undefined);
  const isUnderWay = all.some((each) => !isCurrent(state, each) || awaitsRestart(each) || !isInPlace(each));
  const [stuck] = unsettled.flatMap((each) => {
    const problem =
      isInPlace(each) || each.pod?.problem || each.report?.problem
        ? refusalOf(each, isUnderWay && each === trying)
        : undefined;
    return problem ? `${each.name}: ${problem}` : [];
  });
  if (stuck)
    return { reason: "RolloutStuck", message: `${stuck}. Correct or revert the spec.`, manner: "blocked" };
  if (unsettled.length > 0) {
    const healthy = unsettled.find((each) => isHealthy(state, each));
    return healthy && { reason: "RollingOut", message: `${healthy.name} is loading its settings.` };
  }

  const restarting = standbys.find(awaitsRestart);
  const next = standbys.find((each) => !isCurrent(state, each));
  if (restarting || next) return restarting ? restart(state, restarting) : next && update(state, next);
  return rollPrimary(state, primary, awaitsRestart(primary));
}

function refusalOf(member: Member, isTrying: boolean): string | undefined {
  const { pod, report, nodeLost } = member;
  const isFailing =
    isTrying && !nodeLost && (pod?.problem || (report?.problem && report.state !== "catchingUp"));
  return report?.parameters?.problem?.replace(/\.$/, "") ?? (isFailing ? troubleOf(member) : undefined);
}

function rollPrimary(state: State, primary: Member, awaitsRestart: boolean): Step | undefined {
  if (digestOf(primary.parameters) !== digestOf(state.wanted.parameters))
    return update(state, primary, primary.launch);
  const successor = successorOf(state);
  // The standbys can lower a limit only after the primary has, so a switchover would get nowhere.
  if (awaitsRestart && (primary.report?.parameters?.lowers || !successor)) return restart(state, primary);
  if (!awaitsRestart && isCurrent(state, primary)) return undefined;
  return successor
    ? switchOver(state, successor.name, "it is the last to be updated")
    : update(state, primary);
}
