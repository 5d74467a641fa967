// "setpoint/lifecycle": resolving and installing bundles, as the commands and the lifecycle manager do.

export { SEVERITIES, waiverProblem } from "../audit/index.ts";
export * from "./catalog/index.ts";
export { advance, begin, type Progress, type Timing } from "./install/advance.ts";
export { packageLabels } from "./install/apply/marks.ts";
export {
  fulfils,
  type Hold,
  type InstallationSpec,
  type Next,
  nextFor,
  setProposed,
} from "./install/managed.ts";
export { needsApproval, type Plan, type Proposal, type Settings } from "./install/plan/plan.ts";
export { type Candidate, propose } from "./install/plan/propose.ts";
export { type InstallRecord, type Site } from "./install/record/record.ts";
export { readRecord, StoredRecord, serveRecords, writeRecord } from "./install/record/store.ts";
export { dependencyTargets, dependentsOf, type Situation, situationOf } from "./install/situation.ts";
export { uninstall } from "./install/uninstall.ts";
