import { afterAll, expect, onTestFinished, test } from "vitest";
import { ConfigMap } from "../kinds/index.ts";
import { eventually, testCluster } from "../testing/index.ts";
import { Cache } from "./cache.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a filtered view keeps only what its filter picks, as objects and the filter change", async () => {
  const { client, name: namespace } = await cluster.namespace();
  const put = (name, side) => client.apply(ConfigMap, { metadata: { name, labels: { side } } });
  await Promise.all([put("a", "left"), put("b", "right"), put("c", "left")]);
  let side = "left";
  const cache = new Cache(client);
  const view = cache.view(ConfigMap, [namespace], [], ({ metadata }) => metadata.labels?.side === side);
  const changes = [];
  view.listen(({ type, object }) => changes.push(`${type} ${object.metadata.name}`));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  await cache.start(client, stop.signal, () => {});
  const names = () => view.select().map(({ metadata }) => metadata.name);
  expect(names()).toEqual(["a", "c"]);

  await put("d", "right");
  await cache.client.get(ConfigMap, "d");
  await put("a", "right");
  await eventually(() => changes.includes("deleted a"));
  expect(names()).toEqual(["c"]);

  side = "right";
  cache.evict();
  expect(names()).toEqual([]);
  await cache.catchUp(stop.signal);
  expect(names()).toEqual(["a", "b", "d"]);
  expect(changes).toEqual(["deleted a", "created a", "created b", "created d"]);
});
