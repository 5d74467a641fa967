import { randomBytes } from "node:crypto";
import { type ContextOf, controller, helper, isReady, milliseconds, only, TerminalError } from "setpoint";
import {
  ClusterRole,
  ClusterRoleBinding,
  Deployment,
  PersistentVolumeClaim,
  Pod,
  type PodSpec,
  type PolicyRule,
  Role,
  RoleBinding,
  Secret,
  Service,
  ServiceAccount,
  type Subject,
} from "setpoint/kinds";
import { callMeter } from "setpoint/metering";
import {
  applyClusterRole,
  applyRole,
  bytesOf,
  growVolumes,
  literal,
  podState,
  restrictedPod,
  type VolumeNeed,
} from "setpoint/stateful";
import { image } from "../image.ts";
import { Meter, UsageRecord } from "../kinds/meter.ts";
import type { Health, Settings } from "../meter/meter.ts";
import { DATA_FOLDER, KEY, kubeletAccount, labelsOf, meterName, PORT } from "../names.ts";
import { isoOf } from "../store/model.ts";
import { GRANTS, rulesOf } from "./grants.ts";
import { placeFor, theMeter } from "./place.ts";

const OWNS = [
  Deployment,
  PersistentVolumeClaim,
  Service,
  Secret,
  ServiceAccount,
  Role,
  RoleBinding,
  ClusterRole,
  ClusterRoleBinding,
];
type Ctx = ContextOf<typeof Meter, { owns: typeof OWNS }>;

export const meters = controller(Meter, {
  owns: OWNS,
  // Only the meter reads UsageRecords, but their CRD is this operator's to ship.
  reads: [Meter, Secret, only(UsageRecord)],
  // It may grant only what it holds.
  permissions: Object.values(GRANTS).flat(),
  otherNamespaces: "all",
  async reconcile(meter, ctx) {
    const { metadata, spec } = meter;
    const first = (await theMeter(ctx))?.metadata ?? metadata;
    if (first.uid !== metadata.uid)
      throw new TerminalError(
        "NotTheFirst",
        `The cluster has the Meter ${first.namespace}/${first.name} already.`,
      );
    const own = { name: meterName(metadata.name), labels: labelsOf(metadata.name) };
    await grant(meter, ctx);
    const { metadata: key } = await ctx.create(Secret, {
      metadata: own,
      stringData: { [KEY]: randomBytes(32).toString("hex") },
    });
    await ctx.apply(Service, { metadata: own, spec: { selector: ctx.labels, ports: [{ port: PORT }] } });
    const volumes: VolumeNeed[] = [];
    if (!spec.postgres) {
      const { size: storage, className: storageClassName } = spec.storage;
      const claim = {
        accessModes: ["ReadWriteOnce" as const],
        storageClassName,
        resources: { requests: { storage } },
      };
      const stored = await ctx.create(PersistentVolumeClaim, { metadata: own, spec: claim }, { adopt: true });
      volumes.push({ claim: stored, wanted: bytesOf(storage) });
    }
    await growVolumes(ctx, volumes);
    const template = {
      // A new key takes a new Pod.
      metadata: {
        labels: { ...spec.pod?.labels, ...own.labels, ...ctx.labels },
        annotations: { ...spec.pod?.annotations, "metering.setpoint.dev/key": key.uid },
      },
      spec: podOf(meter),
    };
    const deployment = await ctx.apply(Deployment, {
      metadata: own,
      spec: { replicas: 1, strategy: { type: "Recreate" }, selector: { matchLabels: ctx.labels }, template },
    });

    ctx.requeueAfter("30s");
    const place = isReady(deployment) && (await placeFor({ operator: true }, ctx));
    if (!place) {
      const [problem] = (await ctx.client.list(Pod, { labels: ctx.labels })).items.flatMap(
        (pod) => podState(pod).problem ?? [],
      );
      return ctx.waiting(problem ? "MeterFailing" : "Starting", problem);
    }
    const health = await callMeter<Health>(ctx.client, place, "health", {}).catch(
      (error: Error): Partial<Health> => ({ recording: error.message }),
    );
    if (health.since) ctx.status({ since: isoOf(health.since) });
    if (health.recording) return ctx.waiting("NotRecording", health.recording);
    ctx.condition("UseSampled", {
      status: !health.sampling,
      reason: health.sampling ? "SourceSilent" : "Sampling",
      message: health.sampling,
    });
  },
});

async function grant({ metadata: { name, namespace } }: Meter, ctx: Ctx): Promise<void> {
  const [labels, own, kubelets] = [labelsOf(name), meterName(name), kubeletAccount(name)];
  const everyone = { apiGroup: "rbac.authorization.k8s.io", kind: "Group", name: "system:authenticated" };
  const account = (of: string): Subject => ({ kind: "ServiceAccount", name: of, namespace });
  const everywhere = (title: string, rules: PolicyRule[], to: Subject): Promise<void> =>
    applyClusterRole(ctx, { name: `${namespace}.${title}`, labels, rules, to });
  const here = (title: string, rules: PolicyRule[], to: Subject): Promise<void> =>
    applyRole(ctx, { name: title, labels, rules, to });
  for (const each of [own, kubelets])
    await ctx.apply(ServiceAccount, {
      metadata: { name: each, labels },
      automountServiceAccountToken: false,
    });
  await everywhere(own, rulesOf(GRANTS.meter), account(own));
  await everywhere(kubelets, rulesOf(GRANTS.kubelets), account(kubelets));
  await here(own, rulesOf(GRANTS.token, kubelets), account(own));
  // Anyone may ask. The meter shows each only what the cluster would.
  await everywhere(`${own}-callers`, rulesOf(GRANTS.ticket), everyone);
  await here(`${own}-callers`, rulesOf(GRANTS.proxy, own), everyone);
}

function podOf({ metadata, spec }: Meter): PodSpec {
  const name = meterName(metadata.name);
  const seconds = (duration: string): number => Math.ceil(milliseconds(duration) / 1000);
  const { minutes, hours, days } = spec.keep;
  const settings: Settings = {
    name: metadata.name,
    interval: seconds(spec.interval),
    keep: { minute: seconds(minutes), hour: seconds(hours), day: seconds(days) },
    prometheus: spec.prometheus?.url,
    verifyKubelets: spec.kubelets.verifyCertificate,
  };
  const { postgres } = spec;
  const container = {
    name: "meter",
    ...helper(image, "meter").standalone,
    env: [
      { name: "METER_SETTINGS", value: literal(JSON.stringify(settings)) },
      { name: "METER_KEY", valueFrom: { secretKeyRef: { name, key: KEY } } },
      ...(postgres
        ? [
            {
              name: "METER_DATABASE",
              valueFrom: { secretKeyRef: { name: postgres.secret, key: postgres.key } },
            },
          ]
        : []),
    ],
    resources: spec.resources ?? { requests: { cpu: "50m", memory: "256Mi" } },
    readinessProbe: {
      httpGet: { path: "/", port: PORT },
      periodSeconds: 2,
      timeoutSeconds: 5,
      failureThreshold: 10,
    },
    volumeMounts: postgres ? [] : [{ name: "data", mountPath: DATA_FOLDER }],
  };
  const volumes = postgres ? [] : [{ name: "data", persistentVolumeClaim: { claimName: name } }];
  return restrictedPod(
    { serviceAccountName: name, automountServiceAccountToken: true, containers: [container], volumes },
    spec.pod,
  );
}
