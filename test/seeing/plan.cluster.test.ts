import { existsSync } from "node:fs";
import { join } from "node:path";
import { resource, z } from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import { type TestCluster, testCluster, untilReady } from "setpoint/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { folderWith, setpoint } from "../../src/cli/fixtures/cli.ts";

const GROUP = "plan.seeing.test";
const Note = resource({
  group: GROUP,
  version: "v1",
  kind: "Note",
  spec: z.object({ text: z.string() }),
  status: z.object({ step: z.string() }),
});

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
  await cluster.install(Note);
});
afterAll(() => cluster.stop());

const source = (options: string, { fields = "", version = "v1", head = "" } = {}) => `
import { controller, operator, resource, z } from "setpoint";
import * as k from "setpoint/kinds";
${head}
const Note = resource({ group: "${GROUP}", version: "${version}", kind: "Note", spec: z.object({ text: z.string(), ${fields} }), status: z.object({ step: z.string() }) });
export default operator({ name: "notes", controllers: [controller(Note, { ${options} })] });`;

/** A namespace with the Note "a", and a `plan` that proves after each use that it changed nothing. */
async function scene() {
  const space = await cluster.namespace();
  const proxy = await cluster.proxy();
  await space.client.create(Note, { metadata: { name: "a" }, spec: { text: "hello" } });
  const versions = async () =>
    (await Promise.all([Note, ConfigMap, Secret].map((kind) => space.client.list(kind))))
      .flatMap(({ items }) => items.map(({ metadata }) => metadata))
      .filter(({ name }) => name !== "kube-root-ca.crt")
      .map(({ name, resourceVersion }) => `${name}@${resourceVersion}`);
  const plan = async (text: string, ...flags: string[]) => {
    const cwd = folderWith({ "operator.ts": text });
    const before = await versions();
    const ended = await setpoint(["plan", ".", "-n", space.name, ...flags], {
      cwd,
      env: { KUBECONFIG: proxy.kubeconfig },
    }).ended;
    const unsafe = proxy.requests().filter(({ method, query, body }) => {
      const dry = method === "DELETE" ? body?.dryRun?.[0] : query.dryRun;
      return method !== "GET" && dry !== "All";
    });
    expect(unsafe).toEqual([]);
    expect(proxy.requests().filter(({ resource }) => ["events", "leases"].includes(resource))).toEqual([]);
    expect(await versions()).toEqual(before);
    return { ...ended, cwd };
  };
  const json = async (text: string, ...flags: string[]) =>
    JSON.parse((await plan(text, "-o", "json", ...flags)).stdout);
  return { space, client: space.client, proxy, plan, json };
}

const brief = ({ writes }) =>
  writes.map(
    ({ action, object, unchecked }) => `${action} ${object.kind} ${object.name}${unchecked ? "?" : ""}`,
  );

test("it shows what a new version would create, update, prune and do outside, and nothing for the same version", async () => {
  const { space, client, plan } = await scene();
  const first = `owns: [k.ConfigMap, k.Secret], async reconcile({ spec }, ctx) {
    await ctx.apply(k.ConfigMap, { metadata: { name: "main" }, data: { text: spec.text, gone: "x" } });
    await ctx.apply(k.ConfigMap, { metadata: { name: "old" } });
    await ctx.apply(k.Secret, { metadata: { name: "s" }, stringData: { same: "kept-value", key: "old-value" } });
  }`;
  const running = setpoint(["run", ".", "-n", space.name], {
    cwd: folderWith({ "operator.ts": source(first) }),
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  await untilReady(client, Note, "a");
  running.child.kill("SIGTERM");
  await running.ended;
  expect(await plan(source(first), "--exit-code")).toMatchObject({
    code: 0,
    stdout: "No changes for 1 object of notes.\n",
    stderr: "",
  });

  const second = source(
    `owns: [k.ConfigMap, k.Secret], finalize() {}, triggers: [() => writeFileSync("ran", "")],
    async reconcile({ spec }, ctx) {
      await ctx.apply(k.ConfigMap, { metadata: { name: "main" }, data: { text: spec.text + "\\u001b[2J" } });
      await ctx.apply(k.ConfigMap, { metadata: { name: "new" }, data: { a: "1" } });
      await ctx.apply(k.Secret, { metadata: { name: "s" }, stringData: { same: "kept-value", key: "new-value" } });
      const made = await ctx.effect("create the bucket", () => writeFileSync("ran", ""));
      ctx.event("Made", "it");
      ctx.status({ step: typeof made });
    }`,
    { head: 'import { writeFileSync } from "node:fs";' },
  );
  const { code, stdout, cwd } = await plan(second);
  expect([code, existsSync(join(cwd, "ran")), stdout]).toEqual([
    0,
    false,
    `Note ${space.name}/a
  finalizer Note a
              + metadata.finalizers: ["setpoint.dev/notes.note"]
  update    ConfigMap main
              ~ data.text: "hello" → "hello\\u001b[2J"
              - data.gone: "[redacted]"
  create    ConfigMap new
              + data.a: "1"
  update    Secret s
              ~ data.key: "[redacted]" → "[redacted]"
  prune     ConfigMap old
  status    Note a
              + status.step: "undefined"
  effect    create the bucket (not run)
  ends      ready

Plan for 1 object of notes: 1 to create, 3 to update, 1 to delete, 1 status change, 1 effect. Nothing was changed.
`,
  ]);
  expect((await plan(second, "--exit-code")).code).toBe(1);
});

test("a reconcile sees what it has just made, even where the server cannot", async () => {
  const { space, json } = await scene();
  const fresh = `${space.name}-new`;
  const { objects } = await json(
    source(`owns: [k.Namespace, k.ConfigMap, k.Secret, k.ServiceAccount, k.Pod], reads: [k.Secret], otherNamespaces: "all",
    async reconcile(_, ctx) {
      const made = await ctx.create(k.Secret, { metadata: { name: "login" }, stringData: { password: "generated-password" } });
      const read = await ctx.get(k.Secret, "login");
      await ctx.apply(k.ConfigMap, { metadata: { name: "url" }, data: { url: "db://" + atob(read.data.password), same: String(made.metadata.uid === read.metadata.uid) } });
      await ctx.apply(k.Namespace, { metadata: { name: "${fresh}" } });
      await ctx.apply(k.ConfigMap, { metadata: { name: "inside", namespace: "${fresh}" }, data: { a: "1" } });
      await ctx.apply(k.ServiceAccount, { metadata: { name: "runner" } });
      await ctx.create(k.Pod, { metadata: { name: "p" }, spec: { serviceAccountName: "runner", containers: [{ name: "c", image: "i" }] } });
      ctx.status({ step: "promoting" });
      await ctx.persist();
      ctx.status({ step: (await ctx.children(k.ConfigMap)).map((each) => each.metadata.name).sort().join() });
    }`),
    "-n",
    fresh,
  );
  expect(objects).toMatchObject([{ result: "ready", message: "" }]);
  expect(brief(objects[0])).toEqual([
    "created Secret login",
    "created ConfigMap url",
    `created Namespace ${fresh}`,
    "finalizer Note a",
    "created ConfigMap inside?",
    "created ServiceAccount runner",
    "created Pod p?",
    "status Note a",
    "status Note a",
  ]);
  expect(objects[0].writes[1].diff).toEqual([
    { path: "data.same", to: "true" },
    { path: "data.url", to: "db://[redacted]" },
  ]);
  expect(objects[0].writes.at(-1).diff).toContainEqual({
    path: "status.step",
    from: "promoting",
    to: "inside,url",
  });
  expect(JSON.stringify(objects)).not.toMatch(/generated-password|Z2VuZXJhdGVk/);
});

test("ctx.client and ctx.as write nothing either, and see their own writes", async () => {
  const { space, client, proxy, json } = await scene();
  await client.create(ConfigMap, { metadata: { name: "real" }, data: { a: "1" } });
  const { objects } = await json(
    source(`impersonates: true, async reconcile(_, ctx) {
      const client = ctx.client.derive({ dryRun: false });
      await client.create(k.ConfigMap, { metadata: { name: "x" }, data: { a: "1" } });
      await client.patch(k.ConfigMap, "x", [{ op: "add", path: "/data/b", value: "2" }]);
      await client.patch(k.ConfigMap, "real", { data: { b: "2" } });
      await client.patch(k.ConfigMap, "real", { data: { c: "3" } });
      const seen = [(await client.get(k.ConfigMap, "x")).data, (await client.get(k.ConfigMap, "real")).data];
      await client.delete(k.ConfigMap, "real");
      seen.push(await client.find(k.ConfigMap, "real"));
      await client.create(k.ConfigMap, { metadata: { name: "real" } });
      await client.deleteAll(k.Secret);
      await client.request({ method: "DELETE", path: "/api/v1/namespaces/${space.name}/configmaps/real" });
      seen.push(await client.patch(k.ConfigMap, "never", {}).catch((error) => error.code));
      seen.push(await ctx.as("default").create(k.ConfigMap, { metadata: { name: "y" } }).catch((error) => error.code));
      ctx.status({ step: JSON.stringify(seen) });
    }`),
  );
  expect(brief(objects[0]).map((each) => each.replace("?", "").trim())).toEqual([
    "created ConfigMap x",
    "updated ConfigMap x",
    "updated ConfigMap real",
    "updated ConfigMap real",
    "deleted ConfigMap real",
    "created ConfigMap real",
    "deleted Secret *",
    "sent",
    "status Note a",
  ]);
  const step = objects[0].writes.at(-1).diff.find(({ path }) => path === "status.step");
  expect(JSON.parse(step.to)).toEqual([{ a: "1", b: "2" }, { a: "1", b: "2", c: "3" }, null, 404, 403]);
  expect(proxy.writes({ name: "y" })).toMatchObject([
    { headers: { "impersonate-user": expect.stringContaining(":default") } },
  ]);
});

test("a request that has no dry run is not sent, and a write that the server refuses fails the plan", async () => {
  const { client, proxy, plan } = await scene();
  await client.create(Note, { metadata: { name: "b" }, spec: { text: "invalid" } });
  const { code, stdout } = await plan(
    source(`owns: [k.ConfigMap], async reconcile({ spec }, ctx) {
      if (spec.text === "invalid") await ctx.apply(k.ConfigMap, { metadata: { name: "c" }, data: { "not a key": "" } });
      await ctx.client.subresource(k.Service, "absent", "proxy", { verb: "create", body: {} });
    }`),
  );
  expect([code, proxy.requests({ subresource: "proxy" })]).toEqual([1, []]);
  expect(stdout).toMatch(
    /ends +failed.*has no dry run.*ctx\.effect[\s\S]*ends +failed.*not a key[\s\S]*2 reconciles did not finish/,
  );
});

test("an object that is being deleted is finalized in the plan alone", async () => {
  const { client, json } = await scene();
  await client.patch(Note, "a", { metadata: { finalizers: ["setpoint.dev/notes.note"] } });
  await client.delete(Note, "a");
  const { objects } = await json(
    source('reconcile() {}, async finalize(_, ctx) { await ctx.effect("drop it", () => process.exit(9)); }'),
  );
  expect(objects).toMatchObject([
    {
      result: "finalized",
      effects: [{ description: "drop it", result: "planned" }],
      writes: [
        { action: "finalizer", diff: [{ path: "metadata.finalizers", from: ["setpoint.dev/notes.note"] }] },
      ],
    },
  ]);
});

test("it says when the cluster's CRD differs, is missing or lacks the version", async () => {
  const { plan } = await scene();
  const head = `const Extra = resource({ group: "${GROUP}", version: "v1", kind: "Extra", spec: z.object({ n: z.int() }) });`;
  const options =
    'owns: [Extra], async reconcile({ spec }, ctx) { await ctx.apply(Extra, { metadata: { name: "e" }, spec: { n: spec.size } }); }';
  const { code, stdout } = await plan(source(options, { head, fields: "size: z.int().default(3)" }));
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /CRD notes\S+ differs from this version's.*\n(.*\n)*.*\+ spec.versions\[name=v1\]\S*\.size\.default: 3/,
  );
  expect(stdout).toContain(`CRD extras.${GROUP} is not in the cluster`);
  expect(stdout).toMatch(/create +Extra e \(not checked by the server\)\n +\+ spec.n: 3/);

  const newer = await plan(source("reconcile() {}", { version: "v2" }));
  expect(newer).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/does not serve v2 yet[\s\S]*would refuse.*storedVersions/),
  });
});

test("a version that the cluster does not serve yet is planned from converted objects", async () => {
  const { json, plan } = await scene();
  const text = `
import { controller, operator, resource, z } from "setpoint";
import { ConfigMap } from "setpoint/kinds";
const common = { group: "${GROUP}", kind: "Note", status: z.object({ step: z.string() }) };
const Note = resource({ ...common, version: "v2", spec: z.object({ words: z.array(z.string()) }), status: z.object({ step: z.array(z.string()) }), previous: {
  resource: resource({ ...common, version: "v1", spec: z.object({ text: z.string() }) }),
  up: ({ spec, status }) => ({ spec: { words: spec.text.split(" ") }, status: { step: status.step?.split(" ") } }),
  down: ({ spec, status }) => ({ spec: { text: spec.words.join(" ") }, status: { step: status.step?.join(" ") } }),
} });
export default operator({ name: "notes", controllers: [controller(Note, { owns: [ConfigMap], finalize() {}, async reconcile({ spec }, ctx) {
  await ctx.apply(ConfigMap, { metadata: { name: "first" }, data: { word: spec.words[0] } });
  await ctx.client.patch(Note, "a", { metadata: { labels: { seen: "yes" } } });
  ctx.status({ step: (await ctx.client.get(Note, "a")).spec.words });
} })] });`;
  const { crds, objects } = await json(text);
  expect(crds).toMatchObject([{ state: "unserved", readAs: "v1" }]);
  expect([objects[0].result, ...brief(objects[0])]).toEqual([
    "ready",
    "finalizer Note a",
    "created ConfigMap first",
    "updated Note a",
    "status Note a",
  ]);
  const { code, stdout } = await plan(text);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/read as v1.*data\.word: "hello".*status\.step: \["hello"\]/s),
  ]);
  expect(stdout).not.toMatch(/spec\.(text|words)|openAPIV3Schema/);
});
