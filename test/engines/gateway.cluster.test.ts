import { controller, operator, resource, z } from "setpoint";
import { ConfigMap, Deployment, Secret } from "setpoint/kinds";
import { eventually, kubectlPath, testCluster, untilCondition } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { type Gateway, type GatewayOptions, withGateway } from "../../src/engines/gateway/index.ts";
import { HELMS, helmPath } from "../../src/engines/programs/fixtures/helm.ts";
import { Programs } from "../../src/engines/programs/programs.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const programs = new Programs({ concurrency: 8 });
const access = [{ kind: ConfigMap }, { kind: Secret }];
const serverOf = ({ kubeconfig }: Gateway): string => JSON.parse(kubeconfig).clusters[0].cluster.server;

async function kubectl(gateway: Gateway, line: string, input?: object) {
  await using work = await programs.open();
  const env = { KUBECONFIG: await work.write("kubeconfig", gateway.kubeconfig) };
  const options = { env, timeout: "1m", input: JSON.stringify(input) };
  return await work.run(await kubectlPath(), line.split(" "), options);
}

async function send(gateway: Gateway, line: string, body?: unknown, type = "application/json") {
  const [method, path] = line.split(" ");
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const reply = await fetch(serverOf(gateway) + path, {
    method,
    body: text,
    headers: { "content-type": type },
  });
  return { code: reply.status, body: JSON.parse(await reply.text()) };
}

test.concurrent("kubectl applies, lists, waits and deletes, and the engine amends and hears", async () => {
  const { client } = await cluster.namespace();
  const heard: string[] = [];
  const options: GatewayOptions = {
    client,
    access,
    amend: ({ verb, body }) => (verb === "create" ? { ...(body as object), immutable: false } : body),
    observe: ({ verb, name }) => void heard.push(`${verb} ${name}`),
  };
  const map = (n: string) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "a", labels: { n } },
  });
  await withGateway(options, async (gateway) => {
    expect(await kubectl(gateway, "apply -f -", map("1"))).toMatchObject({ code: 0, stderr: "" });
    expect(await client.get(ConfigMap, "a")).toMatchObject({ immutable: false });
    const waiting = kubectl(gateway, "wait cm/a --for=jsonpath={.metadata.labels.n}=2");
    expect(await kubectl(gateway, "apply --server-side -f -", map("2"))).toMatchObject({ code: 0 });
    expect(await waiting).toMatchObject({ code: 0, stderr: "" });
    expect((await kubectl(gateway, "get cm -l n=2 -o name")).stdout).toBe("configmap/a\n");
    expect(await kubectl(gateway, "delete cm a --dry-run=server")).toMatchObject({ code: 0 });
    expect(await client.find(ConfigMap, "a")).toBeDefined();
    expect(await kubectl(gateway, "delete cm a")).toMatchObject({ code: 0 });
  });
  expect(await client.find(ConfigMap, "a")).toBeUndefined();
  expect(heard).toEqual(expect.arrayContaining(["create a", "patch a", "delete a"]));
});

test.concurrent.each(HELMS)("helm %i installs, upgrades and uninstalls", async (major) => {
  const { client } = await cluster.namespace();
  const helm = await helmPath(major);
  await using work = await programs.open();
  await work.write("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n");
  await work.write(
    "c/templates/map.yaml",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {revision: '{{ .Release.Revision }}'}\n",
  );
  await withGateway({ client, access }, async (gateway) => {
    const env = { KUBECONFIG: await work.write("kubeconfig", gateway.kubeconfig) };
    const run = async (line: string) =>
      expect(await work.run(helm, line.split(" "), { env, timeout: "1m" })).toMatchObject({ code: 0 });
    await run("install r ./c --wait");
    await run("upgrade r ./c");
    expect((await client.get(ConfigMap, "a")).data).toEqual({ revision: "2" });
    const { items } = await client.list(Secret);
    expect(items.map(({ metadata }) => metadata.labels?.status)).toEqual(["superseded", "deployed"]);
    await run("uninstall r");
    expect(gateway.refusals).toEqual([]);
  });
  expect((await client.list(Secret)).items).toEqual([]);
});

test.concurrent("a reconcile's program reaches only its declared kinds, verbs and namespaces", async () => {
  const [own, other] = [await cluster.namespace(), await cluster.namespace()];
  const Chore = resource({ group: "gateway.engines.test", version: "v1", kind: "Chore", spec: z.object({}) });
  const codes: number[] = [];
  const chores = controller(Chore, {
    permissions: [{ kind: ConfigMap, verbs: ["create", "list", "delete"] }],
    reconcile: (_, ctx) =>
      withGateway(
        { client: ctx.client, access: [{ kind: ConfigMap, verbs: ["create", "list"] }] },
        async (gateway) => {
          for (const line of [
            `POST /api/v1/namespaces/${own.name}/configmaps`,
            `POST /api/v1/namespaces/${other.name}/configmaps`,
            "GET /api/v1/configmaps",
            `DELETE /api/v1/namespaces/${own.name}/configmaps/a`,
            `GET /api/v1/namespaces/${own.name}/secrets`,
            "GET /metrics",
          ]) {
            const body = line.startsWith("POST") ? { metadata: { name: "a" } } : undefined;
            codes.push((await send(gateway, line, body)).code);
          }
          return ctx.waiting("Refused", gateway.refusals.join("\n"));
        },
      ),
  });
  await own.run(operator({ name: "gateway", controllers: [chores] }), { namespaces: [own.name, other.name] });
  await own.client.create(Chore, { metadata: { name: "a" }, spec: {} });
  const { status } = await untilCondition(own.client, Chore, "a", { type: "Reconciling", reason: "Refused" });
  expect(codes.slice(0, 6)).toEqual([201, 403, 403, 403, 403, 403]);
  expect(status?.conditions?.[0]?.message.split("\n")).toEqual([
    expect.stringContaining(`a ConfigMap in namespace "${other.name}"`),
    expect.stringContaining("configmaps in all namespaces"),
    expect.stringContaining("may not delete configmaps"),
    expect.stringContaining("has not declared secrets"),
  ]);
  expect(await other.client.find(ConfigMap, "a")).toBeUndefined();
});

test.concurrent("subresources pass when declared, and bad requests are refused", async () => {
  const { client, name } = await cluster.namespace();
  const labels = { app: "a" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "a", image: "a" }] } };
  await client.create(Deployment, {
    metadata: { name: "a" },
    spec: { replicas: 0, paused: true, selector: { matchLabels: labels }, template },
  });
  const path = `/apis/apps/v1/namespaces/${name}/deployments/a`;
  const maps = `POST /api/v1/namespaces/${name}/configmaps`;
  const merge = "application/merge-patch+json";
  const scaling = [...access, { kind: Deployment, subresource: "scale" }];
  await withGateway({ client, access: scaling }, async (gateway) => {
    const scaled = await send(gateway, `PATCH ${path}/scale`, { spec: { replicas: 1 } }, merge);
    expect(scaled.body).toMatchObject({ kind: "Scale", spec: { replicas: 1 } });
    expect((await send(gateway, `PATCH ${path}/status`, {}, merge)).code).toBe(403);
    expect((await send(gateway, `PATCH ${path}/scale`, {}, "text/plain")).code).toBe(415);
    expect((await send(gateway, maps, "{hunter2")).body.message).toBe("The request's body is not JSON.");
    expect((await send(gateway, maps, { data: { a: "x".repeat(4 * 2 ** 20) } })).code).toBe(413);
    expect((await send(gateway, maps, { metadata: { name: "A B" } })).body.reason).toBe("Invalid");
  });
});

test.concurrent("the endpoint needs its token, and ends with the run, watches included", async () => {
  const { client, name } = await cluster.namespace();
  let ended = false;
  await withGateway({ client, access: "any" }, async (gateway) => {
    const url = serverOf(gateway);
    expect((await fetch(`${new URL(url).origin}/version`)).status).toBe(401);
    expect(gateway.scrub(`Get "${url}/version": EOF`)).toBe('Get "/version": EOF');
    const watch = await fetch(`${url}/api/v1/namespaces/${name}/configmaps?watch=true`);
    expect(watch.status).toBe(200);
    void watch
      .text()
      .catch(() => "")
      .then(() => (ended = true));
  });
  await eventually(() => ended);
});
