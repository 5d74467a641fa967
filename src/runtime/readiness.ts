import { isRecord, type KubeObject } from "../wire/object.ts";

/** How far an object is from the state that its spec asks for. */
export interface Readiness {
  readonly state: "ready" | "progressing" | "failed" | "terminating";
  readonly message: string;
}

type Fields = Readonly<Record<string, unknown>>;

/** The parts of an object that tell its readiness. Any of them may be missing or malformed in the object. */
interface Observed {
  readonly spec: Fields;
  readonly status: Fields;
  readonly conditions: readonly Fields[];
  readonly ageInSeconds: number;
}

// A Deployment with this deadline has none, and gets no Progressing condition.
const NO_DEADLINE = 2 ** 31 - 1;
const SECONDS_TO_SCHEDULE = 15;

const ready = (message: string): Readiness => ({ state: "ready", message });
const progressing = (message: string): Readiness => ({ state: "progressing", message });
const failed = (message: string): Readiness => ({ state: "failed", message });

const fields = (value: unknown): Fields => (isRecord(value) ? value : {});
const records = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);
const count = (value: unknown, otherwise = 0): number => (typeof value === "number" ? value : otherwise);
const text = (value: unknown): string => (typeof value === "string" ? value : "");

function condition({ conditions }: Observed, type: string, status?: string): Fields | undefined {
  return conditions.find((each) => each.type === type && (status === undefined || each.status === status));
}

function explain({ message, reason, type, status }: Fields): string {
  return text(message) || text(reason) || `${text(type)} is ${text(status)}`;
}

/** The first of these status counts that is below `wanted`. Each is a field and the word for it. */
function shortfall(
  status: Fields,
  wanted: number,
  counts: Readonly<Record<string, string>>,
): Readiness | undefined {
  const [field, word] = Object.entries(counts).find(([each]) => count(status[each]) < wanted) ?? [];
  return field === undefined
    ? undefined
    : progressing(`${count(status[field])} of ${wanted} pods are ${word}`);
}

function surplus(status: Fields, wanted: number): Readiness | undefined {
  const running = count(status.replicas);
  return running > wanted ? progressing(`${running} pods exist, for ${wanted} wanted`) : undefined;
}

function deployment(object: Observed): Readiness {
  const { spec, status } = object;
  const progress = condition(object, "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded") return failed(explain(progress));
  const wanted = count(spec.replicas, 1);
  const lag =
    shortfall(status, wanted, { replicas: "created", updatedReplicas: "updated" }) ??
    surplus(status, wanted) ??
    shortfall(status, wanted, { availableReplicas: "available", readyReplicas: "ready" });
  if (lag) return lag;
  const finished = progress?.status === "True" && progress.reason === "NewReplicaSetAvailable";
  if (!finished && count(spec.progressDeadlineSeconds, NO_DEADLINE) !== NO_DEADLINE) {
    return progressing("The rollout has not finished");
  }
  if (!condition(object, "Available", "True")) return progressing("It is not available yet");
  return ready(`${wanted} of ${wanted} pods are available`);
}

function statefulSet({ spec, status }: Observed): Readiness {
  const strategy = fields(spec.updateStrategy);
  const wanted = count(spec.replicas, 1);
  const lag =
    shortfall(status, wanted, { replicas: "created", readyReplicas: "ready" }) ?? surplus(status, wanted);
  if (lag) return lag;
  const done = ready(`${wanted} of ${wanted} pods are ready`);
  if (strategy.type === "OnDelete") return done;
  const { partition } = fields(strategy.rollingUpdate);
  if (typeof partition === "number")
    return shortfall(status, wanted - partition, { updatedReplicas: "updated" }) ?? done;
  if (status.currentRevision !== status.updateRevision) return progressing("The rollout has not finished");
  return shortfall(status, wanted, { currentReplicas: "current" }) ?? done;
}

function daemonSet({ status }: Observed): Readiness {
  const wanted = status.desiredNumberScheduled;
  if (status.observedGeneration === undefined || typeof wanted !== "number") {
    return progressing("Its controller has not seen it yet");
  }
  const counts = {
    currentNumberScheduled: "scheduled",
    updatedNumberScheduled: "updated",
    numberAvailable: "available",
    numberReady: "ready",
  };
  return shortfall(status, wanted, counts) ?? ready(`${wanted} of ${wanted} pods are available`);
}

function replicaSet(object: Observed): Readiness {
  const failure = condition(object, "ReplicaFailure", "True");
  if (failure) return progressing(explain(failure));
  const wanted = count(object.spec.replicas, 1);
  const counts = { fullyLabeledReplicas: "created", availableReplicas: "available", readyReplicas: "ready" };
  const lag = shortfall(object.status, wanted, counts) ?? surplus(object.status, wanted);
  return lag ?? ready(`${wanted} of ${wanted} pods are available`);
}

function pod(object: Observed): Readiness {
  const { phase, containerStatuses } = object.status;
  if (phase === "Succeeded") return ready("It has completed");
  if (phase === "Failed") return failed(text(object.status.message) || "It has failed");
  if (phase === "Running") {
    if (condition(object, "Ready", "True")) return ready("It is ready");
    const crashing = records(containerStatuses)
      .filter(({ state }) => fields(fields(state).waiting).reason === "CrashLoopBackOff")
      .map(({ name }) => text(name));
    return crashing.length > 0
      ? failed(`Containers keep crashing: ${crashing.join(", ")}`)
      : progressing("It is running, but not ready");
  }
  const unscheduled = condition(object, "PodScheduled", "False");
  if (unscheduled?.reason !== "Unschedulable") return progressing(`Its phase is ${text(phase) || "not set"}`);
  return (object.ageInSeconds >= SECONDS_TO_SCHEDULE ? failed : progressing)(explain(unscheduled));
}

function job(object: Observed): Readiness {
  const failure = condition(object, "Failed", "True");
  if (failure) return failed(explain(failure));
  if (condition(object, "Complete", "True")) return ready("It has completed");
  if (condition(object, "Suspended", "True")) return progressing("It is suspended");
  return progressing(object.status.startTime ? "It is running" : "It has not started");
}

function volumeClaim({ status }: Observed): Readiness {
  return status.phase === "Bound" ? ready("It is bound") : progressing("It is not bound to a volume");
}

function service({ spec }: Observed): Readiness {
  return spec.type === "LoadBalancer" && !spec.clusterIP
    ? progressing("It has no cluster IP yet")
    : ready("It exists");
}

function disruptionBudget({ status }: Observed): Readiness {
  return status.observedGeneration === undefined
    ? progressing("Its controller has not seen it yet")
    : ready("It is in force");
}

function definition(object: Observed): Readiness {
  const refused = condition(object, "NamesAccepted", "False");
  if (refused) return failed(explain(refused));
  const established = condition(object, "Established");
  if (established?.status === "True") return ready("It is established");
  const stuck = established?.status === "False" && established.reason !== "Installing";
  return stuck ? failed(explain(established)) : progressing("It is being installed");
}

function anyOther(object: Observed): Readiness {
  const stated = condition(object, "Ready");
  if (!stated) return ready("It exists");
  return stated.status === "True" ? ready(explain(stated)) : progressing(explain(stated));
}

const JUDGES: ReadonlyMap<string, (object: Observed) => Readiness> = new Map([
  ["apps/Deployment", deployment],
  ["apps/StatefulSet", statefulSet],
  ["apps/DaemonSet", daemonSet],
  ["apps/ReplicaSet", replicaSet],
  ["batch/Job", job],
  ["policy/PodDisruptionBudget", disruptionBudget],
  ["apiextensions.k8s.io/CustomResourceDefinition", definition],
  ["Pod", pod],
  ["PersistentVolumeClaim", volumeClaim],
  ["Service", service],
]);

/**
 * Judges any object by the rules of kstatus, and says why. It is stricter about four kinds: a Job must have
 * completed, a Pod must not have failed, a disruption budget must have been seen, and a StatefulSet with the
 * OnDelete strategy needs its pods ready.
 */
export function readiness(object: KubeObject | undefined): Readiness {
  if (!object) return progressing("It does not exist");
  const { apiVersion, kind, metadata = {}, spec, status } = object as KubeObject & Fields;
  if (metadata.deletionTimestamp) return { state: "terminating", message: "It is being deleted" };
  const observed: Observed = {
    spec: fields(spec),
    status: fields(status),
    conditions: records(fields(status).conditions),
    ageInSeconds: (Date.now() - Date.parse(metadata.creationTimestamp ?? "")) / 1000,
  };
  const { generation } = metadata;
  if (generation !== undefined && count(observed.status.observedGeneration, generation) !== generation) {
    return progressing(`Its controller has not seen generation ${generation} yet`);
  }
  const abnormal = observed.conditions.find(
    ({ type, status }) => status === "True" && (type === "Reconciling" || type === "Stalled"),
  );
  if (abnormal) return (abnormal.type === "Stalled" ? failed : progressing)(explain(abnormal));
  const group = apiVersion.slice(0, apiVersion.indexOf("/") + 1);
  return (JUDGES.get(group + kind) ?? anyOther)(observed);
}

/** Whether the object exists and has reached its spec. A stuck rollout or an unfinished Job is not ready. */
export function isReady(object: KubeObject | undefined): boolean {
  return readiness(object).state === "ready";
}
