// Catalogs belong to the whole cluster, so this test has one to itself.
import { createHash } from "node:crypto";
import { operator } from "setpoint";
import { Secret } from "setpoint/kinds";
import { eventually, testCluster, until, untilCondition, untilReady } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Catalog, PULL_SECRET, SHARED_WITH } from "../../operators/lifecycle/catalog.ts";
import { catalogController } from "../../operators/lifecycle/catalog-controller.ts";
import { Shelf } from "../../operators/lifecycle/catalog-shelf.ts";
import { setpoint } from "../../src/cli/fixtures/cli.ts";
import { jsonLines, pkg } from "../../src/lifecycle/catalog/fixtures/catalogs.ts";
import { serve } from "../image/fixtures/images.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const { client } = cluster;
const shelf = new Shelf();
await cluster.run(operator({ name: "catalogs", controllers: [catalogController(shelf)] }));

const packageText = (name: string, replaces?: string) => jsonLines(pkg(name, { "1.0.0": { replaces } }));

async function site(body: string) {
  const state = { body, status: 200, host: "", logins: [] as string[] };
  const { host } = await serve(({ headers }, response) => {
    if (headers.authorization) state.logins.push(headers.authorization);
    response.writeHead(state.status, { "www-authenticate": "Basic" }).end(state.body);
  });
  state.host = host;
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

  web.body = [packageText("a"), packageText("b"), packageText("loop", "1.0.0")].join("\n");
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

test("search reads the cluster's Catalogs, and goes on without one that is down", async () => {
  const [up, down] = await Promise.all([site(packageText("shop")), site("")]);
  down.status = 503;
  await create("up", { source: { url: `http://${up.host}/` } });
  await create("down", { source: { url: `http://${down.host}/` } });
  const search = (...flags: string[]) =>
    setpoint(["search", "shop", "--kubeconfig", cluster.kubeconfig, ...flags]).ended;
  const [all, named, unreachable] = await Promise.all([
    search(),
    search("--catalog", "up"),
    search("--catalog", "down"),
  ]);
  expect(named).toEqual({
    code: 0,
    stdout: expect.stringMatching(/\nshop +1.0.0 +stable +up\n$/),
    stderr: "",
  });
  expect(all).toEqual({
    ...named,
    stderr: expect.stringMatching(/^warning: The Catalog down cannot be read.*\(503\)/),
  });
  expect(unreachable).toMatchObject({ code: 1, stdout: "" });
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
