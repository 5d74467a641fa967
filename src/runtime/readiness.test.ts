import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { isReady, readiness } from "./readiness.ts";

const of =
  (apiVersion: string, kind: string, usualSpec = {}, usualStatus = {}) =>
  (status = {}, spec = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { generation: 2, ...metadata },
    spec: { ...usualSpec, ...spec },
    status: { ...usualStatus, ...status },
  });
const is = (type: string, status = "True", reason = "") => ({ type, status, reason });
const having = (...conditions: object[]) => ({ conditions });

const pods = {
  observedGeneration: 2,
  replicas: 2,
  updatedReplicas: 2,
  readyReplicas: 2,
  availableReplicas: 2,
};
const rolledOut = having(is("Available"), is("Progressing", "True", "NewReplicaSetAvailable"));
const deployment = of(
  "apps/v1",
  "Deployment",
  { replicas: 2, progressDeadlineSeconds: 600 },
  { ...pods, ...rolledOut },
);
const statefulSet = of(
  "apps/v1",
  "StatefulSet",
  { replicas: 2 },
  { ...pods, currentReplicas: 2, currentRevision: "a", updateRevision: "a" },
);
const replicaSet = of("apps/v1", "ReplicaSet", { replicas: 2 }, { ...pods, fullyLabeledReplicas: 2 });
const daemons = {
  desiredNumberScheduled: 1,
  currentNumberScheduled: 1,
  updatedNumberScheduled: 1,
  numberAvailable: 1,
  numberReady: 1,
};
const daemonSet = of("apps/v1", "DaemonSet", {}, { observedGeneration: 2, ...daemons });
const [pod, claim, service] = [of("v1", "Pod"), of("v1", "PersistentVolumeClaim"), of("v1", "Service")];
const job = of("batch/v1", "Job");
const budget = of("policy/v1", "PodDisruptionBudget");
const crd = of("apiextensions.k8s.io/v1", "CustomResourceDefinition");
const custom = of("example.com/v1", "Deployment");
const partition = (at: number) => ({ updateStrategy: { rollingUpdate: { partition: at } } });
const onDelete = { updateStrategy: { type: "OnDelete" } };
const crashing = [{ name: "a", state: { waiting: { reason: "CrashLoopBackOff" } } }];

afterEach(() => vi.useRealTimers());

test.each([
  ["an absent object", "progressing", undefined],
  ["a Deployment that has rolled out", "ready", deployment()],
  [
    "a Deployment being deleted",
    "terminating",
    deployment({}, {}, { deletionTimestamp: "2026-01-01T00:00:00Z" }),
  ],
  ["a Deployment whose change is unseen", "progressing", deployment({ observedGeneration: 1 })],
  ["a Deployment served by its old pods", "progressing", deployment({ updatedReplicas: 1, replicas: 3 })],
  ["a Deployment with an old pod left", "progressing", deployment({ replicas: 3 })],
  ["a Deployment with an unavailable pod", "progressing", deployment({ availableReplicas: 1 })],
  [
    "a Deployment past its deadline",
    "failed",
    deployment(having(is("Available"), is("Progressing", "False", "ProgressDeadlineExceeded"))),
  ],
  ["a Deployment that does not say it has finished", "progressing", deployment(having(is("Available")))],
  [
    "a Deployment with no deadline",
    "ready",
    deployment(having(is("Available")), { progressDeadlineSeconds: 2 ** 31 - 1 }),
  ],
  ["a new Deployment of no pods", "progressing", of("apps/v1", "Deployment")({}, { replicas: 0 })],
  ["a StatefulSet that has rolled out", "ready", statefulSet()],
  ["a StatefulSet between revisions", "progressing", statefulSet({ updateRevision: "b" })],
  ["a StatefulSet updated down to its partition", "ready", statefulSet({ updatedReplicas: 1 }, partition(1))],
  ["a StatefulSet short of its partition", "progressing", statefulSet({ updatedReplicas: 1 }, partition(0))],
  ["an OnDelete StatefulSet with old, ready pods", "ready", statefulSet({ updateRevision: "b" }, onDelete)],
  ["an OnDelete StatefulSet with a pod down", "progressing", statefulSet({ readyReplicas: 1 }, onDelete)],
  ["a DaemonSet that has rolled out", "ready", daemonSet()],
  ["a DaemonSet with an old pod", "progressing", daemonSet({ updatedNumberScheduled: 0 })],
  [
    "an unseen DaemonSet",
    "progressing",
    daemonSet({ observedGeneration: undefined, desiredNumberScheduled: 0 }),
  ],
  ["a full ReplicaSet", "ready", replicaSet()],
  ["a ReplicaSet that cannot make pods", "progressing", replicaSet(having(is("ReplicaFailure")))],
  ["a ready Pod", "ready", pod({ phase: "Running", ...having(is("Ready")) })],
  ["a starting Pod", "progressing", pod({ phase: "Running" })],
  ["a crashing Pod", "failed", pod({ phase: "Running", containerStatuses: crashing })],
  ["a Pod that succeeded", "ready", pod({ phase: "Succeeded", ...having(is("Ready", "False")) })],
  ["a Pod that failed", "failed", pod({ phase: "Failed" })],
  ["a bound claim", "ready", claim({ phase: "Bound" })],
  ["a pending claim", "progressing", claim({ phase: "Pending" })],
  ["a Service", "ready", service()],
  ["a load balancer with no cluster IP", "progressing", service({}, { type: "LoadBalancer" })],
  ["a running Job", "progressing", job({ startTime: "2026-01-01T00:00:00Z", active: 1 })],
  ["a suspended Job", "progressing", job(having(is("Suspended")))],
  ["a complete Job", "ready", job(having(is("Complete")))],
  ["a failed Job", "failed", job(having(is("Failed")))],
  ["an unseen disruption budget", "progressing", budget()],
  ["a seen disruption budget", "ready", budget({ observedGeneration: 2 })],
  ["an established CRD", "ready", crd(having(is("Established")))],
  ["a CRD being installed", "progressing", crd(having(is("Established", "False", "Installing")))],
  ["a CRD whose names clash", "failed", crd(having(is("NamesAccepted", "False")))],
  ["a custom kind that shares a built-in's name", "ready", custom()],
  ["an unseen custom object", "progressing", custom({ observedGeneration: -1 })],
  ["a custom object that is not Ready", "progressing", custom(having(is("Ready", "False")))],
  ["a Reconciling object", "progressing", custom(having(is("Ready"), is("Reconciling")))],
  ["a Stalled object", "failed", custom(having(is("Reconciling", "False"), is("Stalled")))],
])("%s is %s", (_, state, object) => {
  expect(readiness(object).state).toBe(state);
  expect(isReady(object)).toBe(state === "ready");
});

test("the message says what is awaited", () => {
  expect(readiness(deployment({ availableReplicas: 1 })).message).toBe("1 of 2 pods are available");
  expect(readiness(custom(having({ ...is("Stalled"), message: "No such image" }))).message).toBe(
    "No such image",
  );
});

test("an unschedulable Pod has failed once it is 15 seconds old", () => {
  const status = { phase: "Pending", ...having(is("PodScheduled", "False", "Unschedulable")) };
  const stuck = pod(status, {}, { creationTimestamp: "2026-01-01T00:00:00Z" });
  vi.setSystemTime("2026-01-01T00:00:14Z");
  expect(readiness(stuck).state).toBe("progressing");
  vi.setSystemTime("2026-01-01T00:00:15Z");
  expect(readiness(stuck).state).toBe("failed");
});

test("a malformed status gets a verdict and a message, not a throw", () => {
  const makers = fc.constantFrom(
    deployment,
    statefulSet,
    replicaSet,
    daemonSet,
    pod,
    claim,
    job,
    crd,
    custom,
  );
  const keys = fc.constantFrom("conditions", "phase", "replicas", "containerStatuses", "updateStrategy");
  const junk = fc.dictionary(keys, fc.jsonValue());
  fc.assert(
    fc.property(makers, junk, junk, (make, status, spec) => readiness(make(status, spec)).message.length > 0),
    { seed: 1, numRuns: 500 },
  );
});
