import { createHash } from "node:crypto";
import {
  childName,
  conditionOf,
  controller,
  field,
  isReady,
  operator,
  resource,
  TerminalError,
  z,
} from "setpoint";
import { ConfigMap, Deployment, Job, Service } from "setpoint/kinds";

export const KubeOpsApp = resource({
  group: "kubeops.net",
  version: "v1",
  kind: "KubeOpsApp",
  spec: z.object({
    name: z.string().optional().describe("Given to the app as APP_NAME; the object's name by default"),
    image: z.string().regex(/^\S+$/),
    size: z.int32().min(0).default(1).describe("How many Pods to run"),
    port: z.int().min(1).max(65535).default(8080).describe("Where the app listens; given to it as PORT"),
    resources: field.resources().optional(),
    migration: z
      .object({
        command: z.array(z.string()).min(1),
        timeoutSeconds: z.int32().min(1).default(3600),
      })
      .optional()
      .describe("Runs in each new image, and must succeed before that image rolls out"),
  }),
  status: z.object({
    image: z.string().describe("The newest image that was cleared to run"),
    readyReplicas: z.int(),
  }),
  columns: [
    { name: "Size", jsonPath: ".spec.size" },
    { name: "Image", jsonPath: ".status.image" },
  ],
});

const apps = controller(KubeOpsApp, {
  owns: [ConfigMap, Deployment, Service, Job],
  async reconcile({ metadata, spec, status }, ctx) {
    const name = childName(metadata.name);
    const data = { APP_NAME: spec.name ?? metadata.name, PORT: String(spec.port) };
    await ctx.apply(ConfigMap, { metadata: { name }, data });
    const container = { name: "app", resources: spec.resources, envFrom: [{ configMapRef: { name } }] };

    // Each image and command has its own Job. An earlier one may finish first, so two never run at once.
    const jobName = childName(name, "migrate", hash([spec.image, spec.migration]));
    let pending: Job | undefined;
    for (const job of await ctx.children(Job)) {
      if (job.metadata.name === jobName) continue;
      if (has(job, "Complete") || has(job, "Failed")) await ctx.delete(Job, job);
      else pending = job;
    }
    if (spec.migration && spec.image !== status?.image && !pending) {
      const containers = [{ ...container, image: spec.image, command: spec.migration.command }];
      const job = await ctx.create(Job, {
        metadata: { name: jobName },
        spec: {
          backoffLimit: 0,
          activeDeadlineSeconds: spec.migration.timeoutSeconds,
          template: { spec: { restartPolicy: "Never", containers } },
        },
      });
      if (!has(job, "Complete")) pending = job;
    }

    // Until the migration succeeds, the old image goes on running, and is still scaled and repaired.
    const image = pending ? status?.image : spec.image;
    let rolledOut = false;
    if (image) {
      const ports = [{ name: "http", containerPort: spec.port }];
      const deployment = await ctx.apply(Deployment, {
        metadata: { name },
        spec: {
          replicas: spec.size,
          selector: { matchLabels: ctx.labels },
          template: {
            // Pods read the ConfigMap only as they start, so a change to it must restart them.
            metadata: { labels: ctx.labels, annotations: { "kubeops.net/config": hash(data) } },
            spec: {
              containers: [{ ...container, image, ports, readinessProbe: { tcpSocket: { port: "http" } } }],
            },
          },
        },
      });
      ctx.status({ image, readyReplicas: deployment.status?.readyReplicas ?? 0 });
      rolledOut = isReady(deployment);
    }
    await ctx.apply(Service, {
      metadata: { name },
      spec: { selector: ctx.labels, ports: [{ name: "http", port: 80, targetPort: "http" }] },
    });

    if (pending && has(pending, "Failed")) {
      throw new TerminalError(
        "MigrationFailed",
        `Job ${jobName} failed: mend the image, or delete the Job to retry.`,
      );
    }
    if (pending) return ctx.waiting("Migrating", `Job ${pending.metadata?.name} has not finished.`);
    if (!rolledOut) return ctx.waiting("RollingOut");
  },
});

function has(job: Job, condition: "Complete" | "Failed"): boolean {
  return conditionOf(job, condition)?.status === "True";
}

function hash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 10);
}

export default operator({ name: "app-operator", controllers: [apps] });
