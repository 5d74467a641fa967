import * as z from "zod";
import type {
  Affinity,
  Container,
  PodSecurityContext,
  PodSpec,
  Toleration,
  TopologySpreadConstraint,
} from "../kinds/index.ts";
import * as field from "../schema/field.ts";
import type { Labels } from "../wire/selector.ts";

/** What users may say about an application's Pods. */
export interface PodSettings {
  readonly labels?: Labels;
  readonly annotations?: Labels;
  readonly nodeSelector?: Labels;
  readonly affinity?: Affinity;
  readonly tolerations?: readonly Toleration[];
  readonly topologySpreadConstraints?: readonly TopologySpreadConstraint[];
  readonly priorityClassName?: string;
  readonly imagePullSecrets?: PodSpec["imagePullSecrets"];
  readonly securityContext?: PodSecurityContext;
}

/** The schema of `PodSettings`, for a spec. */
export function podSettings(): z.ZodType<PodSettings, PodSettings> {
  const table = z.record(z.string(), z.string());
  return z
    .object({
      labels: table,
      annotations: table,
      nodeSelector: table,
      affinity: field.affinity(),
      tolerations: field.tolerations(),
      topologySpreadConstraints: field.topologySpread(),
      priorityClassName: z.string(),
      imagePullSecrets: field.imagePullSecrets(),
      securityContext: field.podSecurityContext().describe("Replaces the default, which runs as user 65532"),
    })
    .partial();
}

const NON_ROOT = 65532;
const PLACEMENT = [
  "nodeSelector",
  "tolerations",
  "topologySpreadConstraints",
  "priorityClassName",
  "imagePullSecrets",
] as const;

/** The Pod with the users' settings, meeting the restricted Pod Security Standard, and with no API token. */
export function restrictedPod(spec: PodSpec, settings: PodSettings = {}): PodSpec {
  const { securityContext, affinity } = settings;
  // Settings may come from a ledger, which the API server does not check, so nothing else of them is taken.
  const rest = Object.fromEntries(PLACEMENT.flatMap((key) => (settings[key] ? [[key, settings[key]]] : [])));
  const user = { runAsUser: NON_ROOT, runAsGroup: NON_ROOT, fsGroup: NON_ROOT };
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    ...spec,
    ...rest,
    affinity: (spec.affinity ?? affinity) && { ...spec.affinity, ...affinity },
    securityContext: {
      runAsNonRoot: true,
      seccompProfile: { type: "RuntimeDefault" },
      fsGroupChangePolicy: "OnRootMismatch",
      ...(securityContext ?? spec.securityContext ?? user),
    },
    ...(spec.initContainers && { initContainers: spec.initContainers.map(restricted) }),
    containers: spec.containers.map(restricted),
  };
}

function restricted(container: Container): Container {
  return {
    imagePullPolicy: "IfNotPresent",
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    ...container,
  };
}

/** Text for a container's `args` or `env`, in which the kubelet would otherwise expand `$(NAME)`. */
export function literal(text: string): string {
  return text.replaceAll("$", () => "$$");
}

/** Keeps Pods with these labels on different nodes and zones where it can, so one can be replaced while a node is lost. */
export function spreadApart(matchLabels: Labels): Affinity {
  const weights = { "kubernetes.io/hostname": 100, "topology.kubernetes.io/zone": 50 };
  const terms = Object.entries(weights).map(([topologyKey, weight]) => ({
    weight,
    podAffinityTerm: { topologyKey, labelSelector: { matchLabels } },
  }));
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } };
}
