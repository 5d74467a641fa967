import { firstStep } from "setpoint/stateful";
import { awaitPrimary, beginElection, concludeElection } from "./election.ts";
import { add, awaitInstances, movePrimary, relist, remove, retire } from "./membership.ts";
import { route, tendPods } from "./pods.ts";
import { mendPrimary, rollOut } from "./rollout.ts";
import type { Rule, State, Step } from "./state.ts";
import { awaitUpgrade, beginUpgrade, continueUpgrade } from "./upgrade.ts";

/** Most urgent first. Each can rely on those before it having nothing to say. */
const RULES: readonly Rule[] = [
  beginElection,
  concludeElection,
  route,
  mendPrimary,
  continueUpgrade,
  tendPods,
  awaitUpgrade,
  awaitPrimary,
  // From here on, a primary serves.
  relist,
  movePrimary,
  retire,
  add,
  remove,
  beginUpgrade,
  rollOut,
  awaitInstances,
];

export function decide(state: State): Step | undefined {
  return firstStep(RULES, state);
}
