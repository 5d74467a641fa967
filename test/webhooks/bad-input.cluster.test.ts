import { once } from "node:events";
import { connect } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mutation, validation } from "../../src/index.ts";
import { ConfigMap } from "../../src/kinds/index.ts";
import { sites } from "../versions/fixtures/sites.ts";
import { portIn, rig, send } from "./fixtures/rig.ts";

const { serve } = await rig();
const { v1, v2 } = sites("bad-input.webhooks.example.com");
const PATH = "/mutate/configmap";
const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };
const review = (change = {}) =>
  JSON.stringify({
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: { uid: "1", operation: "CREATE", namespace: "a", object, ...change },
  });
const conversion = (change) =>
  JSON.stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "ConversionReview",
    request: { uid: "1", desiredAPIVersion: v2.apiVersion, objects: [], ...change },
  });

async function setUp() {
  const { client, running } = await serve([
    mutation(ConfigMap, { mutate: (draft) => void (draft.data = { seen: "yes" }) }),
    validation(v2),
  ]);
  const isAlive = async () => (await client.create(ConfigMap, { metadata: { generateName: "a" } })).data.seen;
  return { client, port: portIn(running.logs), isAlive };
}

test("a malformed or oversized request gets its error, and the server lives on", async () => {
  const { port, isAlive } = await setUp();
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
  const megabyte = Buffer.alloc(2 ** 20, " ");
  const keepAlive = { headers: { "content-type": "application/json", connection: "keep-alive" } };
  const announced = { headers: { ...keepAlive.headers, "content-length": 2 ** 30 } };
  const cases = [
    [200, /"allowed":true/, PATH, review()],
    [404, /No webhook/, "/mutate/other", review()],
    [405, /POST/, PATH, "", { method: "GET" }],
    [415, /Content-Type/, PATH, review(), { headers: { "content-type": "text/plain" } }],
    [400, /not JSON/, PATH, ""],
    [400, /not JSON/, PATH, review().slice(0, -5)],
    [400, /not JSON/, PATH, Buffer.from([0xff, 0xfe, 0])],
    [400, /AdmissionReview/, PATH, "null"],
    [400, /uid/, PATH, review({ uid: 1 })],
    [400, /operation/, PATH, review({ operation: "CONNECT" })],
    [400, /request\.object must be a ConfigMap/, PATH, review({ object: { ...object, kind: "Pod" } })],
    [400, /request\.oldObject/, PATH, review({ operation: "UPDATE" })],
    [400, /nested/, PATH, review({ object: { ...object, data: "DEEP" } }).replace('"DEEP"', deep)],
    [413, /over 7 MiB/, PATH, "", announced],
    [413, /over 7 MiB/, PATH, Array(9).fill(megabyte), keepAlive],
    [400, /ConversionReview/, "/convert", review()],
    [400, /list of objects/, "/convert", conversion({ objects: [null] })],
    [200, /"Failure".*no conversion for ConfigMap/, "/convert", conversion({ objects: [object] })],
  ];
  for (const [code, text, ...request] of cases) {
    expect(await send(port, ...request)).toMatchObject({ code, text: expect.stringMatching(text) });
  }
  const plain = connect(port, "127.0.0.1").on("error", () => {});
  await once(plain.end("GET / HTTP/1.1\r\n\r\n").resume(), "close");
  expect(await isAlive()).toBe("yes");
});

test("no value in any field of a review is an internal error", async () => {
  const { port, isAlive } = await setUp();
  const fields = [
    "uid",
    "operation",
    "namespace",
    "object",
    "oldObject",
    "userInfo",
    "dryRun",
    "subResource",
  ];
  const metadata = fc.dictionary(
    fc.constantFrom("name", "generateName", "deletionTimestamp"),
    fc.jsonValue(),
  );
  const change = fc.oneof(
    fc.dictionary(fc.constantFrom(...fields), fc.jsonValue(), { maxKeys: 2 }),
    metadata.map((metadata) => ({ object: { ...object, metadata } })),
  );
  for (const each of fc.sample(change, { seed: 1, numRuns: 150 })) {
    const { code, text } = await send(port, PATH, review(each));
    expect([200, 400], text).toContain(code);
  }
  expect(await isAlive()).toBe("yes");
});

test("a conversion that throws fails that request with its message, and no other", async () => {
  const { client } = await setUp();
  const create = (image) => client.create(v1, { metadata: { generateName: "a" }, spec: { image } });
  await expect(create("unconvertible")).rejects.toThrow("that image has no name");
  const { metadata } = await create("web:1");
  expect((await client.get(v2, metadata.name)).spec.image).toEqual({ repository: "web", tag: "1" });
});
