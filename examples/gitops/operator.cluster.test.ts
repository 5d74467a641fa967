import { ConfigMap, Deployment, Role, RoleBinding, Secret, ServiceAccount } from "setpoint/kinds";
import {
  eventually,
  programPath,
  standIn,
  testCluster,
  until,
  untilCondition,
  untilGone,
} from "setpoint/testing";
import { afterAll, expect, test, vi } from "vitest";
import { applySample } from "../fixtures/cluster.ts";
import { configMap, deployment, startGit } from "../fixtures/git.ts";
import operator, { GitSync } from "./operator.ts";

const helm = { program: "helm", package: "kubernetes-helm", version: "4", versionArgs: ["version"] };
const server = await startGit(afterAll);
vi.stubEnv("GIT_SERVERS", server.origin);
vi.stubEnv("SETPOINT_HELM", await programPath(helm));
const cluster = await testCluster();
await cluster.install(operator);
const namespaces = new Set();
const nodes = await standIn(cluster.client, {
  namespaces: (name) => namespaces.has(name),
  outcome: ({ spec }) => (spec.containers[0].image === "broken" ? undefined : "Ready"),
});
afterAll(async () => {
  await nodes.stop();
  await cluster.stop();
});

/** The sample, following a new repository whose folder `deploy` holds these files. */
async function setUp({ onTestFinished }, files, spec = {}) {
  const namespace = await cluster.namespace();
  const { client } = namespace;
  namespaces.add(namespace.name);
  onTestFinished(() => namespace.dispose());
  const [repository, proxy] = [server.repository(), await cluster.proxy()];
  const push = (all, ref?: string, elsewhere = {}) => {
    const inside = Object.entries(all).map(([name, text]) => [`deploy/${name}`, text]);
    return repository.commit({ ...Object.fromEntries(inside), ...elsewhere }, ref);
  };
  const first = push(files);
  await applySample(client, "gitops");
  const edit = (change) => client.patch(GitSync, "basic", { spec: change });
  await edit({ url: repository.url, intervalSeconds: 1, ...spec });
  const running = await namespace.run(operator, { proxy, grace: 0 });
  const readyOf = ({ status }) => status.conditions?.find(({ type }) => type === "Ready");
  return {
    ...{ client, repository, proxy, running, first, push, edit },
    at: (commit) =>
      until(
        client,
        GitSync,
        "basic",
        (sync) => sync.status?.commit === commit && readyOf(sync)?.status === "True",
      ),
    failing: async (reason, message = "") => {
      const isIt = (ready) => ready?.reason === reason && ready.message.includes(message);
      return (await until(client, GitSync, "basic", (sync) => isIt(readyOf(sync)))).status;
    },
    maps: async () =>
      Object.fromEntries(
        (await client.list(ConfigMap)).items
          .filter(({ metadata }) => metadata.name !== "kube-root-ca.crt")
          .map(({ metadata, data }) => [metadata.name, data?.v]),
      ),
    allowSecrets: () =>
      client.patch(Role, "deployer", [{ op: "add", path: "/rules/0/resources/-", value: "secrets" }]),
  };
}

/** A file for each of these ConfigMaps, by name and value. */
const mapFiles = (values) =>
  Object.fromEntries(Object.entries(values).map(([name, v]) => [`${name}.json`, configMap(name, { v })]));
const hear = (running, count = 2) => {
  const seen = running.records.length;
  return eventually(() => running.records.length >= seen + count);
};

test.concurrent("it follows a branch and then a tag, prunes, and cleans up though its account has gone", async (t) => {
  const { client, proxy, first, push, edit, at, maps } = await setUp(t, mapFiles({ a: "1", b: "1" }));
  expect((await at(first)).status.inventory).toEqual(["ConfigMap/a", "ConfigMap/b"]);
  expect(await maps()).toEqual({ a: "1", b: "1" });
  const { status } = await at(push(mapFiles({ a: "2", c: "2" })));
  expect(await maps()).toEqual({ a: "2", c: "2" });
  expect(status.inventory).toEqual(["ConfigMap/a", "ConfigMap/c"]);
  const tagged = push(mapFiles({ a: "3" }), "refs/tags/v3");
  await edit({ ref: "v3" });
  const { healthy } = (await at(tagged)).status;
  expect(await maps()).toEqual({ a: "3" });
  expect((await client.list(Secret)).items.map(({ metadata }) => metadata.name)).toEqual([healthy.secret]);
  const users = proxy.requests({ kind: ConfigMap }).map(({ headers }) => headers["impersonate-user"]);
  expect(new Set(users)).toEqual(new Set([`system:serviceaccount:${client.namespace}:deployer`]));

  await client.delete(RoleBinding, "deployer");
  await client.delete(ServiceAccount, "deployer");
  await client.delete(GitSync, "basic");
  await untilGone(client, ConfigMap, "a");
  await untilGone(client, Secret, healthy.secret);
});

test.concurrent("drift is repaired, even with the repository down, and otherwise nothing is written", async (t) => {
  const files = { ...mapFiles({ a: "1", b: "1" }), "web.json": deployment("web", "good") };
  const { client, repository, proxy, running, first, at, failing, maps } = await setUp(t, files);
  await at(first);
  await client.patch(Deployment, "web", { metadata: { labels: { theirs: "x" } } });
  proxy.clearLog();
  const restarted = await running.restart();
  await hear(restarted);
  expect(proxy.writes().filter(({ resource }) => resource !== "events")).toEqual([]);

  repository.intercept = (request) => request.socket.destroy();
  expect((await failing("FetchFailed", "unable to access")).commit).toBe(first);
  await client.patch(ConfigMap, "a", { data: { v: "edited" } });
  await client.delete(ConfigMap, "b");
  await until(client, ConfigMap, "a", ({ data }) => data.v === "1");
  await until(client, ConfigMap, "b", ({ data }) => data.v === "1");
  expect(await maps()).toEqual({ a: "1", b: "1" });
  repository.intercept = undefined;
  await at(first);
  expect(proxy.requests({ verb: "delete" })).toEqual([]);
});

test.concurrent("a commit that cannot be read or applied changes nothing, and is tried again", async (t) => {
  const { client, proxy, first, push, edit, at, failing, maps, allowSecrets } = await setUp(
    t,
    mapFiles({ a: "1", b: "1" }),
  );
  await at(first);
  proxy.clearLog();
  const changed = mapFiles({ a: "2" });
  push({ ...changed, "z.yaml": "kind: [" });
  await failing("RenderFailed", "z.yaml:");
  push({ "README.md": "" });
  await failing("RenderFailed", "holds no objects");
  push({ ...changed, "z.json": configMap("z", {}, { namespace: "kube-public" }) });
  await failing("ApplyFailed", 'in the namespace "kube-public"');
  await edit({ ref: "absent" });
  await failing("FetchFailed", 'no branch or tag "absent"');
  const last = push({ ...changed, "z.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: z}}" });
  await edit({ ref: "main" });
  expect((await failing("ApplyFailed", "Secret/z")).commit).toBe(first);
  expect(await maps()).toEqual({ a: "1", b: "1" });
  expect(proxy.requests({ verb: "delete" })).toEqual([]);

  await allowSecrets();
  await at(last);
  expect(await maps()).toEqual({ a: "2" });
  await client.get(Secret, "z");
});

test.concurrent("an unhealthy commit is undone, after a restart and with the history rewritten", async (t) => {
  const files = { ...mapFiles({ data: "1" }), "web.json": deployment("web", "good") };
  const { client, repository, running, first, push, at, failing, maps, edit } = await setUp(t, files);
  await at(first);
  const { uid } = (await client.get(ConfigMap, "data")).metadata;
  const image = async () => (await client.get(Deployment, "web")).spec.template.spec.containers[0].image;
  const broken = { ...mapFiles({ added: "2" }), "web.json": deployment("web", "broken") };
  const bad = push(broken);
  expect((await failing("RollingOut", "Deployment.apps/web")).commit).toBe(bad);
  expect([await image(), await maps()]).toEqual(["broken", { data: "1", added: "2" }]);

  await running.stop();
  repository.git(["prune", "--expire=now"]);
  await edit({ timeoutSeconds: 1 });
  const second = await running.restart();
  expect(await failing("RolledBack", bad)).toMatchObject({ commit: first, trial: { commit: bad } });
  await untilCondition(client, GitSync, "basic", { type: "Stalled" });
  expect([await image(), await maps()]).toEqual(["good", { data: "1" }]);
  expect((await client.get(ConfigMap, "data")).metadata.uid).toBe(uid);

  const { generation } = (await client.get(Deployment, "web")).metadata;
  await second.restart();
  await failing("RolledBack", push(broken, undefined, { "README.md": "" }));
  expect((await client.get(Deployment, "web")).metadata.generation).toBe(generation);
  await at(push(mapFiles({ data: "3" })));
  await untilGone(client, Deployment, "web");
});

test.concurrent("a commit that is refused halfway is undone, and deletes nothing", async (t) => {
  const { proxy, first, push, at, failing, maps } = await setUp(t, mapFiles({ a: "1", b: "1" }), {
    timeoutSeconds: 1,
  });
  await at(first);
  proxy.refuse({ verb: "patch", name: "z", where: ({ query }) => !query.dryRun, times: Infinity }, 403);
  const bad = push(mapFiles({ a: "2", c: "2", z: "2" }));
  expect((await failing("RolledBack", bad)).commit).toBe(first);
  expect(await maps()).toEqual({ a: "1", b: "1", c: "2" });
  proxy.refuse({ verb: "delete", name: "b", times: Infinity }, 403);
  const last = push(mapFiles({ a: "3" }));
  expect((await failing("PruneFailed", "Cannot delete ConfigMap/b")).commit).toBe(last);
  expect(await maps()).toEqual({ a: "3", b: "1" });
  proxy.releaseAll();
  await at(last);
  expect(await maps()).toEqual({ a: "3" });
});

test.concurrent("what was made just before a crash is pruned by a later commit", async (t) => {
  const { proxy, running, first, push, at, maps } = await setUp(t, mapFiles({ a: "1" }));
  await at(first);
  const made = proxy.holdReply({ verb: "patch", name: "b", where: ({ query }) => !query.dryRun });
  push(mapFiles({ a: "2", b: "2", c: "2" }));
  await made.fired();
  // Nothing more of this run reaches the server, as if it had been killed.
  proxy.reset({ verb: "write", times: Infinity });
  await running.stop();
  proxy.releaseAll();
  expect(await maps()).toEqual({ a: "2", b: "2" });
  const last = push(mapFiles({ a: "3" }));
  await running.restart();
  await at(last);
  expect(await maps()).toEqual({ a: "3" });
});

test.concurrent("a chart takes values as data, keeps its random password, and survives a template error", async (t) => {
  const chart = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0",
    "templates/a.yaml":
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {v: {{ quote .Values.v }} } }",
    "templates/b.yaml":
      "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {user: keys, password: x{{ randAlpha 20 }} } }",
  };
  const { client, running, first, push, at, failing, maps, allowSecrets } = await setUp(t, chart, {
    values: { v: "{{ 1 }}" },
  });
  await allowSecrets();
  expect((await at(first)).status.inventory).toEqual(["ConfigMap/basic", "Secret/keys"]);
  expect(await maps()).toEqual({ basic: "{{ 1 }}" });
  const { data } = await client.get(Secret, "keys");
  await running.restart();
  await client.delete(Secret, "keys");
  const sync = await at(push(chart, undefined, { "README.md": "" }));
  expect((await client.get(Secret, "keys")).data).toEqual(data);
  expect(JSON.stringify(sync)).not.toContain(atob(data.password));

  push({ ...chart, "templates/a.yaml": "{{ nonsense }}" });
  await failing("RenderFailed", '"nonsense" not defined');
  push({
    ...chart,
    "templates/a.yaml": configMap("h", {}, { annotations: { "helm.sh/hook": "pre-install" } }),
  });
  await failing("RenderFailed", "ConfigMap h is a Helm hook");
  expect(await maps()).toEqual({ basic: "{{ 1 }}" });
});

test.concurrent.for([
  ["Background", []],
  ["Orphan", ["far"]],
])(
  "deletion by %s, while the operator is down, leaves %j in another namespace",
  async ([policy, left], t) => {
    const other = await cluster.namespace();
    t.onTestFinished(() => other.dispose());
    const files = { "far.json": configMap("far", {}, { namespace: other.name }) };
    const { client, running, first, at } = await setUp(t, files);
    const [{ rules }, { roleRef }] = [
      await client.get(Role, "deployer"),
      await client.get(RoleBinding, "deployer"),
    ];
    const subjects = [{ kind: "ServiceAccount", name: "deployer", namespace: client.namespace }];
    await other.client.create(Role, { metadata: { name: "deployer" }, rules });
    await other.client.create(RoleBinding, { metadata: { name: "deployer" }, roleRef, subjects });
    await at(first);
    await running.stop();
    await client.delete(GitSync, "basic", { propagationPolicy: policy });
    await until(client, GitSync, "basic", ({ metadata }) => metadata.finalizers.length === 1);
    await running.restart();
    await untilGone(client, GitSync, "basic");
    const { items } = await other.client.list(ConfigMap, { fields: "metadata.name=far" });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(left);
  },
);

test.concurrent("credentials come from a Secret that the account may read", async (t) => {
  const { client, repository, first, at, failing, allowSecrets } = await setUp(t, mapFiles({ a: "1" }), {
    credentials: "git",
  });
  repository.intercept = ({ headers }, reply) =>
    headers.authorization !== `Basic ${btoa("git:right-token")}` && reply.writeHead(401).end();
  await client.create(Secret, { metadata: { name: "git" }, stringData: { password: "wrong-token" } });
  await failing("FetchFailed", 'cannot get resource "secrets"');
  expect(repository.requests).toEqual([]);
  await allowSecrets();
  await failing("FetchFailed", "other credentials");
  await client.patch(Secret, "git", { stringData: { password: "right-token" } });
  await at(first);
});
