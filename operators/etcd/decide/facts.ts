import type { Act, Listed, Member, State } from "./state.ts";

/** What etcd says when it is started with "serve" on an empty volume, or after it was removed. */
const NO_DATA = /cannot fetch cluster info from peer urls|has been permanently removed/;

export function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

export function votersOf({ members }: State): Member[] {
  return members.filter(({ phase }) => phase === "voter");
}

export function leaderOf({ members, group }: State): Member | undefined {
  return members.find(({ name }) => name === group?.leader);
}

export function listingOf({ group }: State, member: Member): Listed | undefined {
  return group?.roster.find(({ name }) => name === member.name);
}

/** Equal as stored: an undefined field is an absent one. */
export function same(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (!isObject(one) || !isObject(other)) return false;
  return Object.keys({ ...one, ...other }).every((key) => same(one[key], other[key]));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

export function isForeign({ ledger: { clusterID } }: Pick<State, "ledger">, { report }: Member): boolean {
  return report !== undefined && clusterID !== undefined && report.clusterID !== clusterID;
}

/** It answers for this cluster, and a voter is caught up with a quorum. */
export function isHealthy(state: State, member: Member): boolean {
  const { report, pod, phase } = member;
  if (!report || pod?.terminating || isForeign(state, member)) return false;
  return phase === "joining" || phase === "learner" || report.latency !== undefined;
}

/** Its Pod is the one that the ledger calls for. */
export function isInPlace({ pod, settings }: Member): boolean {
  return pod?.launch?.mode === "serve" && same(pod.launch.settings, settings);
}

/** Healthy, serving clients, and not about to be restarted. */
export function isFit(state: State, member: Member): boolean {
  return isHealthy(state, member) && isInPlace(member) && member.proven && member.pod?.ready === true;
}

/** Only one member is ever taken out on purpose, and none while another is out. */
export function canSpare(state: State, member: Member): boolean {
  // Two that both await a restart must not hold each other up.
  const isPresent = (each: Member): boolean =>
    isFit(state, each) || (isHealthy(state, each) && each.pod?.ready === true && !isInPlace(each));
  return state.group !== undefined && votersOf(state).every((each) => each === member || isPresent(each));
}

/** Stopping it takes nothing from the cluster. Without a quorum in sight, the kubelet must agree. */
export function isOut(state: State, member: Member): boolean {
  return !isHealthy(state, member) && (state.group !== undefined || !member.pod?.ready);
}

/** There is proof that its data is gone. */
export function isWiped({ claim, pod, report, phase }: Member): boolean {
  if (phase !== "voter" && phase !== "learner") return false;
  return !claim || (!report && !pod?.started && NO_DATA.test(pod?.lastExit?.message ?? ""));
}

/** Its data is gone or out of reach. A member that merely fails to start is not lost. */
export function isLost(member: Member): boolean {
  return isWiped(member) || member.nodeLost;
}

/** A new member that can never start on the claim that it was given: the spec has changed, or it was deleted. */
export function hasWrongClaim(state: State, { claim, pod, asked }: Member): boolean {
  if (!claim) return pod !== undefined;
  return claim.deleting || (claim.capacity === 0 && asked !== askedOf(state));
}

export function askedOf({ spec: { storage } }: State): string {
  return `${storage.size} ${storage.className ?? ""}`;
}

/** No quorum can form from the volumes that are left. */
export function isDoomed(state: State): boolean {
  const voters = votersOf(state);
  const left = voters.filter((member) => !isLost(member));
  return !state.group && voters.length > 0 && left.length < quorumOf(voters.length);
}

export function troubleOf(member: Member): string {
  if (isWiped(member)) return member.claim ? "its volume is empty" : "its volume is gone";
  if (member.nodeLost) return `its node, ${member.node}, is lost`;
  const { pod, silence } = member;
  if (!pod || pod.terminating) return "it is restarting";
  return pod.problem ?? (pod.started ? (silence ?? "it is not ready") : "it is starting");
}

export function troublesOf(members: readonly Member[]): string {
  return members.map((member) => `${member.name}: ${troubleOf(member)}`).join("; ");
}

/** Leadership goes to a member that needs nothing more done to it, if there is one. */
export function handOver(state: State, leader: Member, isDone: (member: Member) => boolean): Act | undefined {
  const heirs = votersOf(state).filter((each) => each !== leader && isHealthy(state, each));
  const id = (heirs.find(isDone) ?? heirs[0])?.id;
  return id ? { do: "moveLeader", id } : undefined;
}
