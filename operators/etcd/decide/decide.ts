import { firstStep } from "setpoint/stateful";
import { awaitSeed, chooseSeed } from "./forming.ts";
import { awaitHealth, awaitQuorum, stopAtDanger } from "./health.ts";
import { awaitNewcomer, grow, removeFailed, removeStranger, shrink } from "./membership.ts";
import { clearAway, dropMisplacedSeed, tendPods } from "./pods.ts";
import { beginOrAbandonRecovery, recover } from "./recovery.ts";
import { mendMember, rollOn } from "./rollout.ts";
import { clearNoSpace, keepRoom } from "./space.ts";
import type { State, Step } from "./state.ts";
import { refuseVersion } from "./target.ts";

/** In order of urgency. A rule may rely on those above it having nothing to say. */
const RULES = [
  clearAway,
  dropMisplacedSeed,
  chooseSeed,
  beginOrAbandonRecovery,
  tendPods,
  awaitSeed,
  stopAtDanger,
  recover,
  removeStranger,
  removeFailed,
  mendMember,
  awaitQuorum,
  // There is a quorum.
  shrink,
  grow,
  awaitHealth,
  // Every voter is fit.
  rollOn,
  clearNoSpace,
  keepRoom,
  awaitNewcomer,
  refuseVersion,
];

/** The one thing to do next, or nothing if the cluster is as its spec says. */
export function decide(state: State): Step | undefined {
  return firstStep(RULES, state);
}
