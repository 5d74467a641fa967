// Catalogs belong to the whole cluster, so this test has one to itself.
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { operator } from "setpoint";
import { Secret } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilReady } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Catalog, PULL_SECRET, SHARED_WITH } from "./catalog.ts";
import { catalogController } from "./catalog-controller.ts";
import { Shelf } from "./catalog-shelf.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const { client } = cluster;
const shelf = new Shelf();
await cluster.run(operator({ name: "catalogs", controllers: [catalogController(shelf)] }));

function packageText(name: string, replaces?: string) {
  const properties = [{ type: "olm.package", value: { packageName: name, version: "1.0.0" } }];
  return [
    { schema: "olm.package", name, defaultChannel: "stable" },
    { schema: "olm.channel", package: name, name: "stable", entries: [{ name: "v1", replaces }] },
    { schema: "olm.bundle", package: name, name: "v1", image: "registry.invalid/bundle", properties },
  ]
    .map((document) => JSON.stringify(document))
    .join("\n");
}

async function site(body: string) {
  const state = { body, status: 200, host: "", logins: [] as string[] };
  const server = createServer(({ headers }, response) => {
    if (headers.authorization) state.logins.push(headers.authorization);
    response.writeHead(state.status, { "www-authenticate": "Basic" }).end(state.body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  state.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return state;
}

async function create(name: string, spec) {
  await client.create(Catalog, { metadata: { name }, spec });
  onTestFinished(async () => {
    await client.delete(Catalog, name);
  });
}

const served = async (name: string) => shelf.contents([await client.get(Catalog, name)]);
const packagesOf = async (name: string) =>
  (await served(name)).catalogs.flatMap(({ packages }) => [...packages.keys()]);
const failure = (name: string, text: string) =>
  until(client, Catalog, name, ({ status }) =>
    status?.conditions?.some(
      ({ type, status, message }) => type === "Ready" && status === "False" && message.includes(text),
    ),
  );

test("a Catalog follows its source, reports what is broken, and keeps its content through an outage", async () => {
  const web = await site(packageText("a"));
  await create("team", { source: { url: `http://${web.host}/all` }, interval: "1s" });
  const digest = `sha256:${createHash("sha256").update(web.body).digest("hex")}`;
  expect((await untilReady(client, Catalog, "team")).status).toMatchObject({
    digest,
    packages: 1,
    bundles: 1,
  });

  web.body = [packageText("a"), packageText("b"), packageText("loop", "v1")].join("\n");
  const { status } = await untilCondition(client, Catalog, "team", { type: "Valid", status: "False" });
  expect(status).toMatchObject({ packages: 2, problems: [expect.stringMatching(/^loop: .* has a cycle/)] });

  web.status = 503;
  await failure("team", "(503)");
  Object.assign(web, { status: 200, body: "password: [hunter2\n" });
  const refused = await failure("team", "is not a file-based catalog");
  expect(JSON.stringify(refused.status)).not.toContain("hunter2");
  expect(refused.status).toMatchObject({ digest: status?.digest, packages: 2 });
  expect(await packagesOf("team")).toEqual(["a", "b"]);

  web.body = packageText("c");
  await client.patch(Catalog, "team", { spec: { source: { digest } } });
  await failure("team", "has a wrong digest");
  await untilCondition(client, Catalog, "team", { type: "Serving", status: "False" });
  expect(await served("team")).toEqual({ catalogs: [], unavailable: ["team"] });

  web.body = packageText("a");
  await client.patch(Catalog, "team", { spec: { priority: 7 } });
  await untilReady(client, Catalog, "team");
  expect((await served("team")).catalogs).toMatchObject([{ name: "team", priority: 7, digest }]);
});

test("a pull secret serves only the Catalogs that it names, and only its own registry", async () => {
  const [registry, other, { name: namespace }] = await Promise.all([site(""), site(""), cluster.namespace()]);
  registry.status = other.status = 401;
  const auth = btoa("robot:hunter2");
  await client.create(Secret, {
    metadata: { name: PULL_SECRET, namespace, annotations: { [SHARED_WITH]: "ours, moved" } },
    type: "kubernetes.io/dockerconfigjson",
    stringData: { ".dockerconfigjson": JSON.stringify({ auths: { [registry.host]: { auth } } }) },
  });
  const from = ({ host }) => ({ source: { image: `${host}/catalog` }, pullSecretNamespace: namespace });
  await create("theirs", from(registry));
  await create("moved", from(other));
  await failure("theirs", `annotate it ${SHARED_WITH}=theirs`);
  await failure("moved", "add its login to the pull secret");
  expect([registry.logins, other.logins]).toEqual([[], []]);

  await create("ours", from(registry));
  await eventually(() => registry.logins.includes(`Basic ${auth}`));
});

test.each([
  [{ source: { url: "file:///etc/passwd" } }, "spec.source.url"],
  [{ source: {} }, "give either source.image or source.url"],
  [
    { source: { image: "registry.invalid/c", insecure: true }, pullSecretNamespace: "a" },
    "not sent without TLS",
  ],
])("the server refuses %j", async (spec, message) => {
  await expect(client.create(Catalog, { metadata: { name: "wrong" }, spec })).rejects.toThrow(message);
});
