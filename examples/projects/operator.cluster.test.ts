import { untilReady } from "setpoint/testing";
import { expect, test } from "vitest";
import { applySample, clusterFor } from "../fixtures/cluster.ts";
import operator, { ProjectList } from "./operator.ts";

const setUp = await clusterFor(operator);

test("the status counts the projects, and follows each change", async () => {
  const { client } = await setUp();
  await applySample(client, "projects");
  const counts = async () => (await untilReady(client, ProjectList, "basic")).status;
  expect(await counts()).toMatchObject({ total: 3, active: 1, completed: 1, pending: 1 });
  await client.patch(ProjectList, "basic", { spec: { projects: [{ name: "constructor" }] } });
  expect(await counts()).toMatchObject({ total: 1, active: 0, completed: 0, pending: 1 });
  expect((await client.resolve("pl")).kind).toBe("ProjectList");
});

test("the server refuses a wrong status, a wrong date, an end before the start and a repeated name", async () => {
  const { client } = await setUp();
  const create = (...projects) => client.create(ProjectList, { metadata: { name: "a" }, spec: { projects } });
  await expect(create({ name: "a", status: "done" })).rejects.toThrow(/Unsupported value/);
  await expect(create({ name: "a", startDate: "2026-02-30" })).rejects.toThrow(/startDate/);
  const backwards = { name: "a", startDate: "2026-02-02", endDate: "2026-02-01" };
  await expect(create(backwards)).rejects.toThrow(/must not be before/);
  await expect(create({ name: "a" }, { name: "a" })).rejects.toThrow(/Duplicate value/);
});
