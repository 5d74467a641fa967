import { describe, expect, test } from "vitest";
import { ConfigMap } from "../kinds/index.ts";
import { eventually } from "../testing/index.ts";
import { ConnectionError } from "./errors.ts";
import { clientFor, named, OURS, openWatch, useCluster } from "./fixtures/setup.ts";

const { proxied } = useCluster();
const always = { times: Number.POSITIVE_INFINITY };
const silenceMs = 3000;

describe("retries", () => {
  test("any verb waits for Retry-After and tries again", async () => {
    const { client, proxy } = await proxied();
    proxy.refuse({}, { code: 429, retryAfter: 1 });
    proxy.refuse({}, { code: 503, retryAfter: 0 });
    await client.create(ConfigMap, named("a"));
    const [first, second, third] = proxy.requests();
    expect([first.code, second.code, third.code]).toEqual([429, 503, 201]);
    expect(second.time - first.time).toBeGreaterThanOrEqual(990);
  });

  test.each([
    [11, "429 for ever", { code: 429, retryAfter: 0 }],
    [1, "500 with no Retry-After", { code: 500 }],
    [1, "an hour's Retry-After", { code: 429, retryAfter: 3600 }],
    [1, "a gateway's timeout", { code: 504, retryAfter: 0 }],
    [
      1,
      "a disruption budget",
      { code: 429, retryAfter: 0, details: { causes: [{ reason: "DisruptionBudget" }] } },
    ],
  ])("a write is sent %i times after %s", async (count, _name, failure) => {
    const { client, proxy } = await proxied();
    proxy.refuse(always, failure);
    await expect(client.create(ConfigMap, named("a"))).rejects.toMatchObject({ code: failure.code });
    expect(proxy.requests()).toHaveLength(count);
  });

  test("an abort or a close ends the wait for a retry", async () => {
    const { client, proxy } = await proxied();
    proxy.refuse(always, { code: 429, retryAfter: 60 });
    const stop = new AbortController();
    const afterwards = (act: () => void) => client.derive({ afterAttempt: () => setImmediate(act) });
    await expect(afterwards(() => stop.abort("mine")).get(ConfigMap, "a", stop)).rejects.toBe("mine");
    await expect(afterwards(() => client.close()).get(ConfigMap, "a")).rejects.toThrow(/client is closed/);
  });
});

test("an answer from something other than an API server is never taken for data", async () => {
  const { client, proxy } = await proxied();
  proxy.refuse({}, { code: 502, body: "<h1>\n\x1b[31mBad gateway</h1>" });
  await expect(client.list(ConfigMap)).rejects.toThrow(
    /^\P{Cc}*502 to list configmaps: .*Bad gateway\P{Cc}*$/u,
  );
  proxy.refuse({}, { code: 200, body: "<html>Sign in</html>" });
  await expect(client.get(ConfigMap, "a")).rejects.toThrow(/is a web page/);
  proxy.refuse({}, { code: 200, body: {} });
  await expect(client.list(ConfigMap)).rejects.toThrow(/not what an API server sends/);
  proxy.refuse({}, 302);
  await expect(client.list(ConfigMap)).rejects.toThrow(/redirect/);
});

describe.each([
  ["HTTP/2", false],
  ["HTTP/1.1", true],
])("over %s", (_name, http1) => {
  test("requests reuse one connection", async () => {
    const { client, proxy } = await proxied({ http1 });
    for (const name of "abcde") await client.create(ConfigMap, named(name, { big: "é".repeat(400_000) }));
    expect((await client.list(ConfigMap, OURS)).items[4].data.big).toBe("é".repeat(400_000));
    expect(proxy.connections()).toBe(1);
  });

  test.each([false, true])(
    "a lost reply repeats a read, and never a write (whole connection: %s)",
    async (connection) => {
      const { client, proxy } = await proxied({ http1 });
      proxy.loseReply({}, { connection });
      await expect(client.create(ConfigMap, named("a"))).rejects.toThrow(/may have landed/);
      proxy.loseReply({ verb: "get" }, { connection });
      proxy.cutReply({ verb: "get" }, 40);
      expect((await client.get(ConfigMap, "a")).metadata.name).toBe("a");
      expect(proxy.requests().map(({ verb }) => verb)).toEqual(["create", "get", "get", "get"]);
    },
  );

  test("a request that gets no answer times out, and one that is aborted is cancelled", async () => {
    const { client, config, proxy } = await proxied({ http1 });
    const held = proxy.holdRequest(always);
    await expect(clientFor(config, { requestMs: 200 }).list(ConfigMap)).rejects.toThrow(/did not answer/);
    const stop = new AbortController();
    const waiting = client.derive(stop).get(ConfigMap, "a");
    const request = await eventually(() => held.hits.find(({ verb }) => verb === "get"));
    stop.abort("mine");
    await expect(waiting).rejects.toBe("mine");
    await eventually(() => !request.open);
  });

  test("a server that is down is reported, and used again once it is back", async () => {
    const { client, proxy } = await proxied({ http1 });
    await client.create(ConfigMap, named("a"));
    await proxy.down();
    await expect(client.get(ConfigMap, "a")).rejects.toThrow(/connection refused.*check that it is running/);
    await proxy.up();
    expect(await client.find(ConfigMap, "a")).toBeDefined();
  });

  test("a watch reads events that arrive in pieces, and resolves at a clean end", async () => {
    const { client, direct, proxy } = await proxied({ http1 });
    proxy.splitChunks({ verb: "watch" }, 7);
    const { events, ended } = await openWatch(client);
    const object = await direct.create(ConfigMap, named("a", { text: "é€😀".repeat(9) }));
    await eventually(() => events.length > 0);
    proxy.endWatches();
    expect([await ended, events]).toEqual(["clean", [{ type: "ADDED", object }]]);
    expect(proxy.requests({ verb: "watch" })[0].query.allowWatchBookmarks).toBe("true");
  });

  test.each([
    [
      "an ERROR event",
      (proxy) => proxy.failWatches({}, 410),
      { name: "ApiError", code: 410, reason: "Expired" },
    ],
    ["an unreadable line", (proxy) => proxy.injectLine({}, '{"type":'), { name: "ConnectionError" }],
    [
      "a line that is no event",
      (proxy) => proxy.injectLine({}, '{"type":"ADDED"}'),
      { name: "ConnectionError" },
    ],
    [
      "an endless line",
      (proxy) => proxy.injectLine({}, " ".repeat(34 * 2 ** 20)),
      { name: "ConnectionError" },
    ],
    ["a cut stream", (proxy) => proxy.cutWatches(), { name: "ConnectionError" }],
    ["a reset connection", (proxy) => proxy.resetConnections(), { name: "ConnectionError" }],
  ])("a watch rejects on %s", async (_fault, cause, error) => {
    const { client, proxy } = await proxied({ http1 });
    const { ended } = await openWatch(client);
    cause(proxy);
    expect(await ended).toMatchObject(error);
    await eventually(() => proxy.requests().every(({ open }) => !open));
  });

  test("a silently dead connection fails its watch and its write, and is replaced, idle sockets included", async () => {
    const { client, proxy } = await proxied({ http1, silenceMs });
    await Promise.all([..."abc"].map((name) => client.create(ConfigMap, named(name))));
    const { ended } = await openWatch(client);
    proxy.freeze();
    await expect(client.create(ConfigMap, named("lost"))).rejects.toThrow(
      /(went silent|broke).*may have landed/,
    );
    expect(await ended).toBeInstanceOf(ConnectionError);
    expect((await client.create(ConfigMap, named("d"))).metadata.name).toBe("d");
  });

  test("a blocked event loop is not taken for a dead connection", async () => {
    const { client, proxy } = await proxied({ http1, silenceMs, watchMs: 1000 });
    const { ended } = await openWatch(client);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, silenceMs + 200);
    expect(await ended).toBe("clean");
    expect(proxy.connections()).toBe(1);
  });
});

test("a throw from onEvent ends the watch", async () => {
  const { client } = await proxied();
  const resourceVersion = await client.revision(ConfigMap);
  await client.create(ConfigMap, named("a"));
  const watching = client.watch(ConfigMap, { resourceVersion }, () => expect.unreachable("mine"));
  await expect(watching).rejects.toThrow(/mine/);
});

test("a watch that outlives its timeoutSeconds is ended, although PINGs are answered", async () => {
  const { client, proxy } = await proxied({ watchMs: 500, silenceMs });
  proxy.rewriteQuery({ verb: "watch" }, (query) => ({ ...query, timeoutSeconds: "600" }));
  expect((await (await openWatch(client)).ended).message).toMatch(/did not answer watch configmaps in time/);
});

test("after a GOAWAY new requests use a new connection, and a quiet watch lives on the old one", async () => {
  const { client, proxy } = await proxied({ silenceMs: 2000, watchMs: 3000 });
  const { ended } = await openWatch(client);
  proxy.goAway();
  await client.create(ConfigMap, { metadata: { name: "unwatched" } });
  expect(await ended).toBe("clean");
  expect(proxy.connections()).toBe(2);
});

test("over HTTP/1.1 a streaming list has a long timeout, and ends with its initial events", async () => {
  const { client, proxy } = await proxied({ http1: true });
  const resourceVersion = await client.revision(ConfigMap);
  // An old etcd cannot stream a list, so the proxy supplies the closing bookmark.
  proxy.rewriteQuery({ verb: "watch" }, () => ({ watch: "true", resourceVersion, labelSelector: "none" }));
  const metadata = { resourceVersion, annotations: { "k8s.io/initial-events-end": "true" } };
  proxy.injectLine({}, JSON.stringify({ type: "BOOKMARK", object: { metadata } }));
  const events = [];
  await client.watch(ConfigMap, { sendInitialEvents: true }, (event) => events.push(event));
  expect(events).toEqual([{ type: "BOOKMARK", resourceVersion, initialEventsEnd: true }]);
  const [{ query }] = proxy.requests({ verb: "watch" });
  expect(query).toMatchObject({ sendInitialEvents: "true", resourceVersionMatch: "NotOlderThan" });
  expect(Number(query.timeoutSeconds)).toBeGreaterThanOrEqual(300);
});
