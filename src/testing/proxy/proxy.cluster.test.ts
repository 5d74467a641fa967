import { once } from "node:events";
import { connect } from "node:http2";
import { get } from "node:https";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ConnectionError, createClient, isApiError, loadConfig } from "../../client/index.ts";
import { ConfigMap, Secret, ServiceAccount } from "../../kinds/index.ts";
import { eventually, type TestCluster, type TestNamespace, testCluster } from "../index.ts";

let cluster: TestCluster;
let namespace: TestNamespace;
let serial = 0;
beforeAll(async () => {
  cluster = await testCluster();
  namespace = await cluster.namespace();
});
afterAll(() => cluster.stop());

describe.each([
  ["HTTP/2", false],
  ["HTTP/1.1", true],
])("over %s", (_, http1) => {
  async function setUp() {
    const proxy = await cluster.proxy({ http1 });
    onTestFinished(() => proxy.stop());
    const prefix = `t${++serial}`;
    const labels = { test: prefix };
    const client = proxy.client.derive({ namespace: namespace.name });
    const map = (name: string, data = {}) => ({ metadata: { name: `${prefix}-${name}`, labels }, data });
    const create = (name: string, data = {}) => namespace.client.create(ConfigMap, map(name, data));
    const exists = async (name: string) =>
      Boolean(await namespace.client.find(ConfigMap, `${prefix}-${name}`));
    const resourceVersion = await namespace.client.revision(ConfigMap);
    const watch = async () => {
      const names: string[] = [];
      const data: unknown[] = [];
      let open = false;
      const onOpen = () => {
        open = true;
      };
      const ended = client
        .watch(ConfigMap, { labels, onOpen, resourceVersion }, (event) => {
          if (event.type === "BOOKMARK") return;
          names.push(event.object.metadata.name.slice(prefix.length + 1));
          data.push(event.object.data);
        })
        .then(
          () => "cleanly",
          (error) => error,
        );
      await Promise.race([ended, eventually(() => open)]);
      return { names, data, ended };
    };
    // Not the client, which would retry and so hide what the proxy did.
    const raw = (
      path: string,
      headers: Record<string, string> = { authorization: `Bearer ${proxy.config.token}` },
    ) =>
      new Promise<{ code?: number; headers: object; chunks: Buffer[]; text: string; whole: boolean }>(
        (resolve, reject) => {
          get(`${proxy.config.server}${path}`, { ca: proxy.config.ca, headers, agent: false }, (response) => {
            const chunks: Buffer[] = [];
            response.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
            response.on("close", () => {
              const { statusCode: code, headers, complete: whole } = response;
              resolve({ code, headers, chunks, whole, text: Buffer.concat(chunks).toString() });
            });
          }).on("error", reject);
        },
      );
    const maps = `/api/v1/namespaces/${namespace.name}/configmaps`;
    return { proxy, client, labels, map, create, exists, watch, raw, maps };
  }

  test("requests are logged as the server reads them, without their credentials", async () => {
    const { proxy, client, map } = await setUp();
    const { name } = (await client.create(ConfigMap, map("a", { k: "v" }))).metadata;
    await client.find(ConfigMap, "absent");
    await client.patch(ConfigMap, name, { data: { k: "w" } }, { dryRun: true });
    const where = { group: "", resource: "configmaps", namespace: namespace.name, connection: 1 };
    expect(proxy.requests({ kind: ConfigMap })).toMatchObject([
      { ...where, verb: "create", name, code: 201, body: { data: { k: "v" } } },
      { ...where, verb: "get", name: "absent", code: 404 },
      { ...where, verb: "patch", name, code: 200, query: { dryRun: "All" } },
    ]);
    expect(proxy.writes().map(({ verb }) => verb)).toEqual(["create", "patch"]);
    expect(JSON.stringify(proxy.requests())).not.toContain(proxy.config.token);
    proxy.clearLog();
    expect(proxy.requests()).toEqual([]);
  });

  test("a caller keeps its own identity, and gains none by leaving credentials out", async () => {
    const { proxy, raw, maps } = await setUp();
    expect(await raw(maps, {})).toMatchObject({
      code: 403,
      text: expect.stringContaining("system:anonymous"),
    });
    expect(
      (await raw(maps, { "impersonate-user": "admin", "impersonate-group": "system:masters" })).code,
    ).toBe(403);
    expect((await raw(maps, { authorization: "Bearer wrong" })).code).toBe(401);
    const { status } = await namespace.client.subresource<{ status: { token: string } }>(
      ServiceAccount,
      "default",
      "token",
      {
        verb: "create",
        body: { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: {} },
      },
    );
    const refused = await raw(maps, { authorization: `Bearer ${status.token}` });
    expect(refused.text).toContain(`system:serviceaccount:${namespace.name}:default`);
    const impersonate = { user: "someone", groups: ["first", "system:masters"] };
    await proxy.client.derive({ impersonate }).list(ConfigMap);
    const admin = createClient(await loadConfig({ kubeconfig: proxy.kubeconfig }));
    onTestFinished(() => admin.close());
    expect((await admin.get(ServiceAccount, "default", { namespace: namespace.name })).metadata.name).toBe(
      "default",
    );
  });

  test("refusals skip, count and queue up, and the server never sees them", async () => {
    const { proxy, client, map, exists, raw, maps } = await setUp();
    proxy.refuse({ verb: "list", skip: 1, times: 2 }, { code: 429, retryAfter: 7 });
    proxy.refuse({ verb: "list", skip: 1 }, { code: 404, body: "404 page not found" });
    const replies = [];
    for (let count = 0; count < 5; count++) replies.push(await raw(maps));
    expect(replies).toMatchObject([
      { code: 200 },
      { code: 429, headers: { "retry-after": "7" }, text: expect.stringContaining("TooManyRequests") },
      { code: 429 },
      { code: 404, text: "404 page not found" },
      { code: 200 },
    ]);
    const rule = proxy.refuse({ verb: "write", kind: ConfigMap }, 409);
    await expect(client.create(ConfigMap, map("a"))).rejects.toMatchObject({ code: 409, reason: "Conflict" });
    expect(await rule.fired()).toMatchObject({ verb: "create", code: 409 });
    expect(await exists("a")).toBe(false);
  });

  test.each([false, true])(
    "a lost reply lands and a reset does not (whole connection: %s)",
    async (connection) => {
      const { proxy, client, map, exists } = await setUp();
      proxy.loseReply({ verb: "create" }, { connection });
      await expect(client.create(ConfigMap, map("lost"))).rejects.toThrow(ConnectionError);
      proxy.reset({ verb: "create" }, { connection });
      await expect(client.create(ConfigMap, map("reset"))).rejects.toThrow(ConnectionError);
      expect([await exists("lost"), await exists("reset")]).toEqual([true, false]);
      expect(proxy.writes().map(({ code }) => code)).toEqual([201, undefined]);
      expect(proxy.connections()).toBe(connection || http1 ? 2 : 1);
    },
  );

  test("a held request lands on release, and a held reply has landed already", async () => {
    const { proxy, client, map, exists } = await setUp();
    const [request, reply] = [proxy.holdRequest({ verb: "create" }), proxy.holdReply({ verb: "create" })];
    const creating = client.create(ConfigMap, map("a"));
    await request.fired();
    expect(await exists("a")).toBe(false);
    request.release();
    const held = await reply.fired();
    expect([await exists("a"), held.open]).toEqual([true, true]);
    reply.release();
    await creating;
  });

  test("a warning reaches the caller", async () => {
    const { proxy, client } = await setUp();
    const warnings: string[] = [];
    proxy.warn({ verb: "list" }, 'the "old" field is going');
    await client.derive({ onWarning: (text) => warnings.push(text) }).list(ConfigMap);
    expect(warnings).toEqual(['the "old" field is going']);
  });

  test("an expired continue token refuses the second page only", async () => {
    const { proxy, client, create, labels } = await setUp();
    await Promise.all([create("a"), create("b")]);
    proxy.expireContinue({ kind: ConfigMap });
    expect((await client.list(ConfigMap, { labels, pageSize: 1 })).items).toHaveLength(2);
    expect(proxy.requests({ verb: "list" }).map(({ code }) => code)).toEqual([200, 410, 200]);
  });

  test("a list can be served from the past, rewritten, or cut short", async () => {
    const { proxy, client, create, labels, raw, maps } = await setUp();
    const { resourceVersion } = (await create("a")).metadata;
    await create("b");
    proxy.rewriteQuery({ verb: "list" }, (query) => ({
      ...query,
      resourceVersion,
      resourceVersionMatch: "Exact",
    }));
    expect((await client.list(ConfigMap, { labels })).items).toHaveLength(1);
    proxy.rewriteReply({ verb: "list" }, (list) => ({ ...list, metadata: { resourceVersion: "2" } }));
    expect(await client.list(ConfigMap, { labels })).toMatchObject({
      resourceVersion: "2",
      items: { length: 2 },
    });
    proxy.cutReply({ verb: "list" }, 10);
    expect(await raw(maps)).toMatchObject({ code: 200, whole: false, text: '{"kind":"C' });
  });

  test("a caller that prefers protobuf or gzip gets plain JSON", async () => {
    const { proxy, raw, maps } = await setUp();
    const accept = "application/vnd.kubernetes.protobuf, */*";
    const { text } = await raw(maps, {
      accept,
      "accept-encoding": "gzip",
      authorization: `Bearer ${proxy.config.token}`,
    });
    expect(JSON.parse(text).kind).toBe("ConfigMapList");
  });

  test("held events come in order on release, and dropped ones never", async () => {
    const { proxy, create, watch, map } = await setUp();
    const { names } = await watch();
    const otherKind = proxy.holdEvents({ kind: Secret });
    const drop = proxy.dropEvents({ kind: ConfigMap, name: map("c").metadata.name });
    const hold = proxy.holdEvents({ kind: ConfigMap, skip: 1 });
    for (const name of ["a", "b", "c", "d"]) await create(name);
    await hold.fired();
    await eventually(() => names.length > 0);
    expect(names).toEqual(["a"]);
    hold.release();
    await eventually(() => names.includes("d"));
    expect([names, drop.hits.length, otherKind.hits.length]).toEqual([["a", "b", "d"], 1, 0]);
  });

  test("open watches can be ended, cut, failed or given a bad line", async () => {
    const { proxy, watch } = await setUp();
    const both = [await watch(), await watch()];
    expect(proxy.endWatches().hits).toHaveLength(2);
    expect(await Promise.all(both.map(({ ended }) => ended))).toEqual(["cleanly", "cleanly"]);
    const after = async (fault: () => unknown) => {
      const { ended } = await watch();
      fault();
      return ended;
    };
    expect(await after(() => proxy.cutWatches())).toBeInstanceOf(ConnectionError);
    expect(isApiError(await after(() => proxy.failWatches({}, 410)), "Expired")).toBe(true);
    expect(isApiError(await after(() => proxy.failWatches({}, 500)), 500)).toBe(true);
    expect(await after(() => proxy.injectLine({}, "{garbage"))).toBeInstanceOf(Error);
    await eventually(() => proxy.requests({ verb: "watch" }).every(({ open }) => !open));
  });

  test("a later watch can be ended or cut after any number of events", async () => {
    const { proxy, create, watch } = await setUp();
    for (const name of ["a", "b", "c"]) await create(name);
    for (const afterEvents of [0, 2]) {
      proxy.endWatches({ afterEvents });
      const ended = await watch();
      expect([await ended.ended, ended.names.length]).toEqual(["cleanly", afterEvents]);
    }
    proxy.cutWatches({ afterEvents: 2 });
    const cut = await watch();
    expect([await cut.ended, cut.names.length]).toEqual([expect.any(ConnectionError), 2]);
  });

  test("chunks can be split inside a character", async () => {
    const { proxy, create, watch, raw, maps } = await setUp();
    proxy.splitChunks({ kind: ConfigMap }, 1);
    const { metadata } = await create("a", { text: "é😀" });
    const { chunks, text } = await raw(`${maps}/${metadata.name}`);
    expect(chunks.length).toBe(Buffer.byteLength(text));
    const { data } = await watch();
    expect(await eventually(() => data[0])).toEqual({ text: "é😀" });
  });

  test("a frozen connection is silent while new ones work, and catches up on release", async () => {
    const { proxy, create, watch, raw } = await setUp();
    const { names } = await watch();
    const freeze = proxy.freeze();
    await create("a");
    expect((await raw("/version")).code).toBe(200);
    const everything = proxy.freeze({ newConnections: true });
    const waiting = raw("/livez");
    await eventually(() => proxy.connections() === 3);
    await create("b");
    expect([names, proxy.requests({ where: ({ path }) => path === "/livez" })]).toEqual([[], []]);
    everything.release();
    freeze.release();
    expect((await waiting).code).toBe(200);
    await eventually(() => names.length === 2);
  });

  test("it goes down, and comes back at the same address", async () => {
    const { proxy, watch, raw } = await setUp();
    const { ended } = await watch();
    await proxy.down();
    expect(await ended).toBeInstanceOf(ConnectionError);
    await expect(raw("/version")).rejects.toMatchObject({ code: "ECONNREFUSED" });
    await proxy.up();
    expect((await raw("/version")).code).toBe(200);
  });
});

test("a PING goes unanswered while frozen, and GOAWAY reaches the caller", async () => {
  const proxy = await cluster.proxy();
  const session = connect(proxy.config.server, { ca: proxy.config.ca });
  onTestFinished(() => session.destroy());
  await once(session, "remoteSettings");
  const freeze = proxy.freeze();
  let answered = false;
  session.ping(() => {
    answered = true;
  });
  await proxy.client.request({ path: "/version" });
  expect(answered).toBe(false);
  freeze.release();
  await eventually(() => answered);
  proxy.goAway();
  expect((await once(session, "goaway"))[0]).toBe(0);
});

test("a rule that never fires says so, and one that throws fails the stop", async () => {
  const own = await testCluster();
  const proxy = await own.proxy();
  const idle = proxy.refuse({ verb: "delete", kind: Secret }, 500);
  await expect(idle.fired(1, { timeout: 20 })).rejects.toThrow(
    /refuse rule for .*secrets.* acted 0 of 1 times/,
  );
  expect(() => proxy.splitChunks({}, 0)).toThrow("0 is not a chunk size");
  proxy.rewriteReply({ verb: "create" }, () => {
    throw new Error("a slip in the test");
  });
  const creating = proxy.client.create(ConfigMap, { metadata: { name: "x", namespace: namespace.name } });
  await expect(creating).rejects.toThrow(ConnectionError);
  await expect(own.stop()).rejects.toThrow("a slip in the test");
});
