import { Secret } from "setpoint/kinds";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { decodeRelease, withRelease } from "../../../src/engines/helm/release/record.ts";
import { bench, folders, LAB, labFiles, operatorIn } from "./fixtures/helm.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const folder = folders();

test("200 idle resources start no helm and write nothing, also after a restart", async () => {
  const project = labFiles(folder, "idle.helm.test", { watch: "  reconcilePeriod: 2s\n" });
  const { operator, Kind, starts } = await operatorIn(project, 4);
  await cluster.install(operator);
  const lab = await bench(cluster, 4, Kind);
  await lab.stop();
  const { client } = lab;
  // Copies of one real release stand in for 200 installs, which would take a minute.
  await lab.helm("install", "seed", LAB, "--set=service=false");
  const seed = await client.get(Secret, "sh.helm.release.v1.seed.v1");
  const names = Array.from({ length: 200 }, (_, index) => `idle-${index}`);
  await Promise.all(
    names.map(async (name) => {
      const release = JSON.parse(
        JSON.stringify(decodeRelease(seed)).replaceAll("name: seed", `name: ${name}`),
      );
      const metadata = { name: `sh.helm.release.v1.${name}.v1`, labels: { ...seed.metadata.labels, name } };
      await client.create(Secret, withRelease({ type: seed.type, metadata }, { ...release, name }));
      await client.create(Kind, { metadata: { name }, spec: { service: false } });
    }),
  );
  const proxy = await cluster.proxy();
  let running = await lab.space.run(operator, { proxy });
  for (const name of names) await lab.ready(name);
  const before = starts();
  const rounds = async (count: number) => {
    const from = running.records.length;
    const countOf = (name: string) =>
      running.records.slice(from).filter(({ object }) => object.name === name).length;
    await eventually(() => names.every((name) => countOf(name) >= count));
  };
  await rounds(1);
  proxy.clearLog();
  await rounds(1);
  expect(proxy.requests().filter(({ verb }) => verb !== "watch")).toEqual([]);
  running = await running.restart();
  await rounds(1);
  expect(proxy.writes()).toEqual([]);
  expect(starts()).toEqual(before);
});
