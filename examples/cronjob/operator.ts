import { childName, controller, field, operator, resource, z } from "setpoint";
import { Job } from "setpoint/kinds";
import { runsAround } from "setpoint/stateful";

export const CronJob = resource({
  group: "example.com",
  version: "v1",
  kind: "CronJob",
  spec: z.object({
    schedule: z.string().max(200).describe("A cron expression, with an optional first field for seconds"),
    timeZone: z.string().min(1).max(100).default("UTC"),
    concurrencyPolicy: z.enum(["Allow", "Forbid", "Replace"]).default("Allow"),
    startingDeadlineSeconds: z.int().min(1).optional().describe("Skip a run that is later than this"),
    suspend: z.boolean().default(false),
    successfulJobsHistoryLimit: z.int().min(0).default(3),
    failedJobsHistoryLimit: z.int().min(0).default(1),
    jobTemplate: field.jobTemplate(),
  }),
  status: z.object({
    active: z.array(z.string()).describe("The Jobs that have not finished"),
    lastScheduleTime: z.iso.datetime(),
  }),
});

const SCHEDULED_AT = "example.com/scheduled-at";

const cronJobs = controller(CronJob, {
  owns: [Job],
  async reconcile({ metadata, spec, status }, ctx) {
    const jobs = (await ctx.children(Job)).toSorted((a, b) => scheduledAt(b) - scheduledAt(a));
    const active = jobs.filter((job) => !outcomeOf(job));
    // A Job counts as well as the status, in case the operator died between making it and recording it.
    const last = Math.max(Date.parse(status?.lastScheduleTime ?? "") || 0, ...jobs.map(scheduledAt));
    const report = (running: typeof jobs, time: number): void =>
      ctx.status({
        active: running.map((job) => job.metadata.name),
        lastScheduleTime: time ? new Date(time).toISOString() : null,
      });
    report(active, last);

    const expired = [
      ...jobs.filter((job) => outcomeOf(job) === "Complete").slice(spec.successfulJobsHistoryLimit),
      ...jobs.filter((job) => outcomeOf(job) === "Failed").slice(spec.failedJobsHistoryLimit),
    ];
    // Record the last run before its Job goes, or it could run twice.
    if (expired.length > 0) await ctx.persist();
    for (const job of expired) await ctx.delete(Job, job);

    const now = Date.now();
    const { due, next } = runsAround(now, spec.schedule, spec.timeZone);
    if (spec.suspend) return;
    ctx.requeueAfter(next - now);

    // Of the runs that were missed, only the latest is made up for.
    if (due <= (last || Date.parse(metadata.creationTimestamp))) return;
    if (now - due > (spec.startingDeadlineSeconds ?? Infinity) * 1000) {
      return ctx.event(
        "MissedSchedule",
        `Skipped the run of ${new Date(due).toISOString()}: too late.`,
        "Warning",
      );
    }
    if (spec.concurrencyPolicy === "Forbid" && active.length > 0) return;
    if (spec.concurrencyPolicy === "Replace") for (const job of active.splice(0)) await ctx.delete(Job, job);

    const { labels, annotations } = spec.jobTemplate.metadata ?? {};
    const job = await ctx.create(Job, {
      metadata: {
        name: childName(metadata.name, due / 1000),
        labels,
        annotations: { ...annotations, [SCHEDULED_AT]: new Date(due).toISOString() },
      },
      spec: spec.jobTemplate.spec,
    });
    report([job, ...active], due);
  },
});

function scheduledAt(job: Job): number {
  return Date.parse(job.metadata?.annotations?.[SCHEDULED_AT] ?? "") || 0;
}

function outcomeOf({ status }: Job): string | undefined {
  return status?.conditions?.find(
    (each) => ["Complete", "Failed"].includes(each.type) && each.status === "True",
  )?.type;
}

export default operator({ name: "cronjob-operator", controllers: [cronJobs] });
