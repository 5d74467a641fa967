// Which of the spec's settings the members may move to.
import type { Settings } from "../ledger.ts";
import { FIRST_TO_DOWNGRADE, isAtLeast, minorOf, SAFE_TO_LEAVE } from "../versions.ts";
import { votersOf } from "./facts.ts";
import type { State, Step } from "./state.ts";

/** The minor version of the data. etcd raises it by itself, seconds after the last member is upgraded. */
export function minorInForce(state: State): number {
  const voters = votersOf(state);
  const running = Math.min(...voters.map(({ report }) => (report ? minorOf(report.version) : 0)));
  const given = Math.min(...voters.map(({ settings }) => minorOf(settings.version)));
  const { clusterVersion, settled } = state.ledger;
  const known = [clusterVersion, settled && minorOf(settled.version) <= given ? settled.version : undefined];
  const most = Math.max(running, ...known.map((version) => (version ? minorOf(version) : 0)));
  return most || given;
}

/** The admission rules say most of this too, but they go by a status that may lag. */
function refusalOf(state: State): string | undefined {
  const [wanted, minor] = [minorOf(state.wanted.version), minorInForce(state)];
  if (wanted > minor + 1) return `it skips 3.${minor + 1}`;
  if (wanted < minor - Number(minor >= FIRST_TO_DOWNGRADE))
    return `data of 3.${minor} cannot safely go back to it`;
  const floor = wanted > minor ? SAFE_TO_LEAVE[minor] : undefined;
  const tooOld = floor && votersOf(state).some(({ settings }) => !isAtLeast(settings.version, floor));
  return tooOld ? `upgrade to ${floor} or a later patch first` : undefined;
}

/** With a version that is refused, the cluster keeps its own, and takes the rest of the spec. */
export function targetOf(state: State): Settings {
  if (!refusalOf(state)) return state.wanted;
  const known = [...votersOf(state).map(({ settings }) => settings), state.ledger.settled];
  const proven = votersOf(state).flatMap(({ proven, settings }) => (proven ? settings : []));
  const own = [...proven, ...known].find((each) => each && minorOf(each.version) === minorInForce(state));
  const { version, image, options } = own ?? known[0] ?? state.wanted;
  return { ...state.wanted, version, image, options };
}

export function refuseVersion(state: State): Step | undefined {
  const refusal = refusalOf(state);
  const message = `etcd ${state.wanted.version} is refused: ${refusal}.`;
  return refusal ? { reason: "VersionRefused", message, manner: "blocked" } : undefined;
}
