import { ConfigMap } from "setpoint/kinds";
import { testCluster, untilReady } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import operator, { Widget } from "../../bench/widget/operator.ts";
import { checkWidgetsAndChildren } from "../../scripts/bench/widgets.mjs";

const cluster = await testCluster({ crds: [operator] });
afterAll(() => cluster.stop());

test("the benchmark refuses an end state that is short of a Widget, a status or a child", async () => {
  const namespace = await cluster.namespace();
  const { client } = namespace;
  const check = (count) => checkWidgetsAndChildren("peer", { client, Widget }, count);
  await client.create(Widget, { metadata: { name: "a" }, spec: { message: "hi", size: 1 } });
  await expect(check(1)).rejects.toThrow("peer left a wrong end state: the status of a");

  const running = await namespace.run(operator);
  await untilReady(client, Widget, "a");
  await running.stop();
  await check(1);
  await expect(check(2)).rejects.toThrow("the number of Widgets is 1, not 2");

  await client.patch(ConfigMap, "a", { data: { size: "2" } });
  await expect(check(1)).rejects.toThrow("the ConfigMap a");
  await client.patch(Widget, "a", { spec: { size: 2 } });
  await expect(check(1)).rejects.toThrow("the status of a");
});
