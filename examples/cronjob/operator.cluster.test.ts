import { readFileSync } from "node:fs";
import { Event, Job } from "setpoint/kinds";
import { eventually, until, untilCondition, untilGone, untilReady } from "setpoint/testing";
import { expect, test } from "vitest";
import { AWKWARD_NAME, applySample, clusterFor, finishJob } from "../fixtures/cluster.ts";
import operator, { CronJob } from "./operator.ts";

const setUp = await clusterFor(operator);
const EVERY_SECOND = "* * * * * *";
const jobTemplate = {
  metadata: { labels: { team: "a" } },
  spec: {
    backoffLimit: 0,
    template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "a" }] } },
  },
};
const create = (client, spec, name = "a") =>
  client.create(CronJob, { metadata: { name }, spec: { jobTemplate, ...spec } });
const jobsIn = async (client) => (await client.list(Job)).items;
const scheduledAt = (job) => job.metadata.annotations["example.com/scheduled-at"];
const change = async (client, spec, name = "a") => {
  await client.patch(CronJob, name, { spec });
  return untilReady(client, CronJob, name);
};

/** A CronJob that has missed years of runs, the latest about six months ago at midnight in Tokyo. */
async function createOverdue(client, spec, name = "a") {
  const now = new Date();
  const month = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 6));
  const schedule = `0 0 1 ${month.getUTCMonth() + 1} *`;
  await create(client, { schedule, timeZone: "Asia/Tokyo", suspend: true, ...spec }, name);
  await untilReady(client, CronJob, name);
  const status = { lastScheduleTime: "2001-01-01T00:00:00.000Z" };
  await client.patch(CronJob, name, { status }, { subresource: "status" });
  await change(client, { failedJobsHistoryLimit: 2 }, name);
  expect(await jobsIn(client)).toEqual([]);
  await change(client, { suspend: false }, name);
  return new Date(month.getTime() - 9 * 3_600_000).toISOString();
}

test("only the latest missed run is made, and never again after its Job is trimmed or a restart", async () => {
  const { client, running } = await setUp();
  const due = await createOverdue(client, { successfulJobsHistoryLimit: 0 }, AWKWARD_NAME);
  const jobs = await jobsIn(client);
  expect(jobs.map((job) => [scheduledAt(job), job.metadata.labels.team])).toEqual([[due, "a"]]);

  await finishJob(client, jobs[0], "Succeeded");
  await untilGone(client, Job, jobs[0].metadata.name);
  await running.idle();
  const again = await running.restart();
  expect(await eventually(() => again.records[0])).toMatchObject({ result: "ready", writes: [] });
  expect(await jobsIn(client)).toEqual([]);
  expect((await client.get(CronJob, AWKWARD_NAME)).status).toMatchObject({
    active: [],
    lastScheduleTime: due,
  });
});

test("a run past its deadline is skipped with a warning", async () => {
  const { client } = await setUp();
  await createOverdue(client, { startingDeadlineSeconds: 60 });
  await eventually(async () => (await client.list(Event, { fields: "reason=MissedSchedule" })).items[0]);
  expect(await jobsIn(client)).toEqual([]);
});

test("Allow overlaps runs, and the newest of each outcome are kept", async () => {
  const { client } = await setUp();
  await create(client, { schedule: EVERY_SECOND, successfulJobsHistoryLimit: 1 });
  await eventually(async () => (await jobsIn(client)).length >= 4);
  await change(client, { suspend: true });
  const jobs = await jobsIn(client);
  await Promise.all(jobs.map((job, index) => finishJob(client, job, index < 2 ? "Failed" : "Succeeded")));
  await until(client, CronJob, "a", ({ status }) => status.active.length === 0);
  await eventually(async () => (await jobsIn(client)).length === 2);
  expect((await jobsIn(client)).map(scheduledAt)).toEqual([jobs[1], jobs.at(-1)].map(scheduledAt));
});

test("Forbid holds a run until the last one ends, and Replace deletes the last one", async () => {
  const { client, running } = await setUp();
  await create(client, { schedule: EVERY_SECOND, concurrencyPolicy: "Forbid" });
  const first = await eventually(async () => (await jobsIn(client))[0]);
  const later = Date.parse(scheduledAt(first)) + 1000;
  await eventually(() => running.records.some(({ startedAt }) => Date.parse(startedAt) > later));
  expect(await jobsIn(client)).toHaveLength(1);
  await finishJob(client, first, "Succeeded");
  const second = await eventually(async () => (await jobsIn(client))[1]);

  await change(client, { concurrencyPolicy: "Replace" });
  await untilGone(client, Job, second.metadata.name);
  const { status } = await change(client, { suspend: true });
  expect((await jobsIn(client)).map((job) => job.metadata.name)).toEqual([
    first.metadata.name,
    ...status.active,
  ]);
  expect(status.active).toHaveLength(1);
});

test("a bad schedule or time zone stalls the sample until it is mended", async () => {
  const { client } = await setUp();
  await applySample(client, "cronjob");
  for (const [spec, reason] of [
    [{ schedule: "often" }, "InvalidSchedule"],
    [{ schedule: "@daily", timeZone: "Mars/Olympus" }, "InvalidTimeZone"],
  ]) {
    await client.patch(CronJob, "basic", { spec });
    await untilCondition(client, CronJob, "basic", { type: "Stalled", reason });
  }
  await change(client, { timeZone: "UTC" }, "basic");
});

test("the example is under 130 lines", () => {
  expect(readFileSync(new URL("./operator.ts", import.meta.url), "utf8").split("\n").length).toBeLessThan(
    130,
  );
});
