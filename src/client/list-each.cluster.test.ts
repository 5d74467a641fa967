import { afterAll, expect, test } from "vitest";
import { ConfigMap } from "../kinds/index.ts";
import { testCluster } from "../testing/index.ts";
import { createClient } from "./client.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const { client: direct, name: namespace } = await cluster.namespace();
const NAMES = ["a", "b", "c", "d", "e"];
const labels = { listed: "yes" };
for (const name of NAMES)
  await direct.create(ConfigMap, { metadata: { name, labels }, data: { k: "x".repeat(2000) } });

const first = { verb: "list", where: ({ query }) => !query.continue };
const later = { verb: "list", where: ({ query }) => query.continue };

async function listWith(fault, item = () => {}) {
  const proxy = await cluster.proxy();
  const client = createClient({ ...proxy.config, namespace });
  fault(proxy);
  const heard = [];
  const consumer = {
    item: (object) => item(heard.push(object.metadata.name)),
    restart: () => heard.push("restart"),
  };
  const version = await client
    .listEach(ConfigMap, { labels, pageSize: 2 }, consumer)
    .finally(() => client.close());
  expect(version).toMatch(/^\d+$/);
  return heard.join(" ");
}

test.for([
  ["in small chunks", (proxy) => proxy.splitChunks({ verb: "list" }, 100), "a b c d e"],
  ["with its first page cut", (proxy) => proxy.cutReply(first, 3500), "a restart a b c d e"],
  ["with a later page cut", (proxy) => proxy.cutReply(later, 3500), "a b c d e"],
  ["whose pages expire", (proxy) => proxy.refuse(later, 410), "a b restart a b c d e"],
])("a list %s gives each object once", async ([, fault, heard]) => {
  expect(await listWith(fault)).toBe(heard);
});

test.for([
  { metadata: {} },
  { items: [1], metadata: {} },
  { items: [{}], metadata: {} },
  { items: [] },
  "<html>",
])("%j is not taken for an empty list", async (reply) => {
  await expect(listWith((proxy) => proxy.rewriteReply(first, () => reply))).rejects.toThrow("is not a list");
});

test("a throw from the consumer ends the list", async () => {
  const refuse = () => {
    throw new Error("enough");
  };
  await expect(listWith(() => {}, refuse)).rejects.toThrow("enough");
});
