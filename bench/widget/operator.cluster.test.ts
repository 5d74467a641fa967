import { ConfigMap } from "setpoint/kinds";
import { eventually, testCluster, untilReady } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import operator, { Widget } from "./operator.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

test("a Widget costs exactly two writes, and none after a restart", async () => {
  const [namespace, proxy] = await Promise.all([cluster.namespace(), cluster.proxy()]);
  const { client } = namespace;
  const running = await namespace.run(operator, { proxy });
  const names = Array.from({ length: 20 }, (_, index) => `widget-${index}`);
  await Promise.all(
    names.map((name, size) => client.create(Widget, { metadata: { name }, spec: { message: "hi", size } })),
  );
  const widgets = await Promise.all(names.map((name) => untilReady(client, Widget, name)));
  await running.idle();
  await running.stop();

  // The permission checks at start-up are POSTs too, but store nothing.
  const writes = () =>
    proxy
      .writes({ where: ({ group }) => group !== "authorization.k8s.io" })
      .map(({ name, resource, subresource }) => [name, resource, subresource].filter(Boolean).join(" "));
  expect(writes().sort()).toEqual(
    names.flatMap((name) => [`${name} configmaps`, `${name} widgets status`]).sort(),
  );
  expect((await client.get(ConfigMap, "widget-7")).data).toEqual({ message: "hi", size: "7" });
  expect(widgets.flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);

  proxy.clearLog();
  const again = await running.restart();
  await eventually(() => again.records.length >= names.length);
  await again.stop();
  expect(writes()).toEqual([]);
});
