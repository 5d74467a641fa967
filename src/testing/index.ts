/// <reference lib="esnext.disposable" preserve="true" />
// "setpoint/testing": a real cluster for tests under any runner, waits, and a proxy that causes faults.
export { createAuthority, issueCertificate } from "../wire/certificates.ts";
export { type TestCluster, type TestClusterOptions, type TestNamespace, testCluster } from "./cluster.ts";
export type { Installable } from "./crds.ts";
export type { Credentials } from "./credentials.ts";
export type { Fault, Faults, NodeFaults, PodFaults } from "./faults/faults.ts";
export type { CutOffFrom } from "./faults/firewall.ts";
export { type KubectlOptions, kubectlPath } from "./kubectl.ts";
export { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "./plane/control-plane.ts";
export { type DebianPackages, debianPrograms, type Unpacked } from "./programs/debian.ts";
export { type CondaProgram, programPath } from "./programs/program.ts";
export type { Failure } from "./proxy/faults.ts";
export type { FaultProxy, ProxyOptions } from "./proxy/proxy.ts";
export type { Match, ProxiedEvent, ProxiedRequest } from "./proxy/request.ts";
export type { EventMatch, FaultRule, RuleMatch, WatchMatch } from "./proxy/rules.ts";
export { checkRoundTrips, type RoundTripOptions } from "./round-trips.ts";
export type { RunOptions, TestOperator } from "./run.ts";
export type { CommandOperator, Invariant, QuietState, Scenario, VerifyOptions } from "./verify/options.ts";
export type { Finding, TrialResult, VerifyReport } from "./verify/report.ts";
export { verify } from "./verify/verify.ts";
export { type StandIn, type StandInOptions, standIn } from "./verify/world/stand-in.ts";
export {
  eventually,
  type UntilOptions,
  until,
  untilCondition,
  untilGone,
  untilReady,
  type WaitOptions,
} from "./wait.ts";
