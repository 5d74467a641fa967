// Keeps each member's Pod as the ledger describes it.
import { canSpare, hasWrongClaim, isForeign, isLost, isOut, listingOf, same } from "./facts.ts";
import { record, withChange } from "./records.ts";
import type { Act, Launch, Member, State, Step } from "./state.ts";

/** Members that have left lose their Pods. Only one that etcd no longer lists loses its volume. */
export function clearAway({ ledger, members }: State): Step | undefined {
  const gone = members.filter(({ phase }) => phase === "removed" || phase === "setAside");
  if (gone.length === 0) return undefined;
  const acts = gone.flatMap(({ name: member, phase }): Act[] => [
    { do: "stop", member },
    { do: phase === "removed" ? "deleteVolume" : "setAside", member },
  ]);
  const names = gone.map(({ name }) => name);
  const rest = ledger.members.filter(({ name }) => !names.includes(name));
  return {
    reason: "Retiring",
    message: `Retiring ${names.join(", ")}.`,
    acts: [...acts, record(ledger, { members: rest })],
  };
}

/** What a seed holds was never served, so it can be thrown away. */
export function dropMisplacedSeed(state: State): Step | undefined {
  const seed = state.members.find((each) => each.phase === "seeding" && hasWrongClaim(state, each));
  const acts = seed && [record(withChange(state.ledger, seed.name, { phase: "removed" }))];
  return (
    acts && { reason: "StartingOver", message: `Discarding ${seed.name}, which has no usable volume.`, acts }
  );
}

export function tendPods(state: State): Step | undefined {
  const due = state.members.flatMap((member) => {
    const act = actFor(state, member);
    return act ? { act, costly: act.do === "stop" && member.phase === "voter" && !isOut(state, member) } : [];
  });
  // Each was judged with the others still running, so only one of those that serve may go: a follower first.
  const costly = due.filter((each) => each.costly);
  const first = costly.find(({ act }) => act.member !== state.group?.leader) ?? costly[0];
  const acts = due.filter((each) => !each.costly || each === first).map(({ act }) => act);
  if (acts.length === 0) return undefined;
  const verbs = { start: "Starting", stop: "Stopping", route: "Routing clients for" };
  const message = acts.map((act) => `${verbs[act.do]} ${act.member}.`).join(" ");
  return { reason: state.ledger.recovering ? "Recovering" : "TendingPods", message, acts, quiet: true };
}

type PodAct = Act & { readonly do: "start" | "stop" | "route"; readonly member: string };

function actFor(state: State, member: Member): PodAct | undefined {
  const { name, pod, claim, phase } = member;
  if (pod?.terminating) return undefined;
  const stop = { do: "stop", member: name } as const;
  // A lost member's Pod stays through a recovery: it is what would show that its volume is back.
  if (state.ledger.recovering && phase !== "seeding") return pod && !isLost(member) ? stop : undefined;
  const launch = launchOf(state, member);
  if (!launch) return undefined;
  const isNew = phase === "seeding" || phase === "joining";
  if (!pod) return (claim ? !claim.deleting : isNew) ? { do: "start", member: name, launch } : undefined;

  if (pod.failed || wasKilled(member)) return stop;
  const mayStop =
    phase !== "voter" || pod.launch?.mode !== "serve" || isOut(state, member) || canSpare(state, member);
  if ((isOutdated(member, launch) || claim?.needsRemount) && mayStop && !claim?.deleting) return stop;
  const inService = phase === "voter" && pod.launch?.mode === "serve" && !isForeign(state, member);
  // A foreign member that has fallen silent is still foreign.
  if (inService === pod.inService || (inService && !member.report)) return undefined;
  return { do: "route", member: name, inService };
}

function launchOf(state: State, member: Member): Launch | undefined {
  const { phase, settings, source } = member;
  if (phase === "seeding") return { mode: source ? "seed" : "bootstrap", settings };
  if (phase !== "joining") return { mode: "serve", settings };
  const peers = state.group?.roster.map(({ name }) => name).sort();
  return listingOf(state, member) && { mode: "join", settings, peers };
}

/** A member that has joined no longer minds that the list has changed. */
function isOutdated({ pod }: Member, launch: Launch): boolean {
  return !same(pod?.launch, pod?.started ? { ...launch, peers: pod.launch?.peers } : launch);
}

/** A new Pod starts at once, where the kubelet would hold back a member that was killed for minutes. */
function wasKilled({ pod, claim }: Member): boolean {
  const { code, reason } = pod?.lastExit ?? {};
  const fromOutside = (code === 137 && reason !== "OOMKilled") || reason === "Unknown";
  return pod?.backingOff === true && fromOutside && !claim?.deleting;
}
