// Each kind of task, and the order of steps. The files of a Pipe need a real Pod: see test/e2e.
import { engineOperator } from "setpoint/engines";
import { ConfigMap, Job, Pod, Secret } from "setpoint/kinds";
import { testCluster, until, untilGone } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { countedHelm, endJob, instanceOf, makeReady } from "./fixtures/cluster.ts";
import { configMap, folders, gate, job, phase, serial, task } from "./fixtures/packages.ts";

const folderWith = folders();
await countedHelm(folderWith);
const dummy = (name, spec) => ({ name, kind: "Dummy", spec });
const operator = await engineOperator(
  folderWith({
    "operator.yaml": {
      name: "sampler",
      operatorVersion: "1.0.0",
      tasks: [
        ...["a", "b", "c", "d", "base"].map((name) => task(name)),
        task("drop", "Delete", "base"),
        task("job"),
        task("stop", "Delete", "job"),
        task("extra", "Toggle", "extra", { parameter: "EXTRA" }),
        task("monitor", "Toggle", "monitor", { parameter: "MONITOR" }),
        { name: "child", kind: "KudoOperator", spec: { package: "./store", parameterFile: "store.yaml" } },
        {
          name: "pipe",
          kind: "Pipe",
          spec: { pod: "pipe.yaml", pipe: [{ file: "/out/a", kind: "Secret", key: "a" }] },
        },
        dummy("done", { done: true }),
        dummy("errs", { wantErr: true }),
        dummy("dies", { wantErr: true, fatal: true }),
        dummy("hangs", {}),
      ],
      plans: {
        deploy: serial("base", "extra", "monitor", "done"),
        serial: {
          strategy: "serial",
          phases: [phase("one", "parallel", "a", "b"), phase("two", "serial", "c", "d")],
        },
        parallel: {
          strategy: "parallel",
          phases: [phase("one", "serial", "a", "b"), phase("two", "serial", "c")],
        },
        ...Object.fromEntries(
          ["child", "pipe", "errs", "dies", "hangs"].map((name) => [name, serial(name, "drop")]),
        ),
        drop: serial("drop"),
        job: serial("job"),
        stop: serial("stop", "drop"),
      },
    },
    "params.yaml": {
      parameters: [
        { name: "EXTRA", default: "false" },
        { name: "MONITOR", type: "boolean", default: false },
        { name: "AGAIN", default: "0", trigger: "job" },
        { name: "SHARDS", default: "2", trigger: "child" },
      ],
    },
    ...Object.fromEntries(["a", "b", "c", "d"].map((name) => [`templates/${name}.yaml`, gate(name)])),
    "templates/base.yaml": configMap(
      "base",
      '  where: "{{ .OperatorName }} {{ .PhaseName }} {{ .StepName }}"',
    ),
    "templates/job.yaml": job("job"),
    "templates/extra.yaml": configMap("extra"),
    "templates/monitor.yaml": "apiVersion: absent.kudo.test/v1\nkind: Monitor\nmetadata: { name: m }",
    "templates/store.yaml": 'COUNT: "{{ .Params.SHARDS }}"',
    "templates/pipe.yaml": `spec:
  volumes: [{ name: out, emptyDir: {} }]
  initContainers: [{ name: make, image: "busybox:1.37", volumeMounts: [{ name: out, mountPath: /out }] }]`,
    "store/operator.yaml": {
      name: "store",
      operatorVersion: "2.0.0",
      tasks: [task("server")],
      plans: { deploy: serial("server") },
    },
    "store/params.yaml": { parameters: [{ name: "COUNT", type: "integer" }] },
    "store/templates/server.yaml": `${gate("server")}---\n${configMap("count", '  count: "{{ .Params.COUNT }}"')}`,
    "setpoint.yaml": {
      kudo: { group: "tasks.kudo.test" },
      kinds: [{ apiVersion: "absent.kudo.test/v1", kind: "Monitor", plural: "monitors", namespaced: true }],
    },
  }),
);
const [Sampler, Store] = operator.controllers.map(({ kind }) => kind);
const cluster = await testCluster();
afterAll(() => cluster.stop());
const namespace = await cluster.namespace();
const { client } = namespace;
await namespace.run(operator);

async function running(name, plan) {
  const instance = instanceOf(client, Sampler, name);
  await instance.create(plan && { run: { plan } });
  return instance;
}

test.concurrent("a serial plan waits for each phase, whose steps run as the phase says", async () => {
  const instance = await running("serial", "serial");
  const { phases } = await instance.at("serial", "IN_PROGRESS IN_PROGRESS PENDING PENDING");
  expect(phases.map(({ state }) => state)).toEqual(["IN_PROGRESS", "PENDING"]);
  expect(phases[0].steps[0].message).toBe("Pod serial-a: Its phase is Pending");
  await makeReady(client, "serial-b");
  await instance.at("serial", "IN_PROGRESS COMPLETE PENDING PENDING");
  expect(await client.find(Pod, "serial-c")).toBeUndefined();
  await makeReady(client, "serial-a");
  await until(client, Pod, "serial-c", () => true);
  await instance.at("serial", "COMPLETE COMPLETE IN_PROGRESS PENDING");
  expect(await client.find(Pod, "serial-d")).toBeUndefined();
  await makeReady(client, "serial-c");
  await makeReady(client, "serial-d");
  expect(await instance.ready()).toMatchObject({ name: "serial", cause: "request", state: "COMPLETE" });
});

test.concurrent("the phases of a parallel plan do not wait for each other", async () => {
  const instance = await running("parallel", "parallel");
  await makeReady(client, "parallel-c");
  await instance.at("parallel", "IN_PROGRESS PENDING COMPLETE");
  expect(await client.find(Pod, "parallel-b")).toBeUndefined();
});

test.concurrent("Apply makes labelled objects, and Delete removes them for good", async () => {
  const instance = await running("plain");
  expect(await instance.ready()).toMatchObject({ name: "deploy", cause: "install" });
  expect(await client.get(ConfigMap, "plain-base")).toMatchObject({
    metadata: { labels: { heritage: "kudo", "kudo.dev/operator": "sampler", "kudo.dev/instance": "plain" } },
    data: { plan: "deploy", where: "sampler main base" },
  });
  await instance.edit({ run: { plan: "drop" } });
  await instance.ready();
  await instance.edit({ run: null });
  await instance.ready();
  expect(await client.find(ConfigMap, "plain-base")).toBeUndefined();
});

test.concurrent("a trigger runs an unchanged Job again, and Delete waits for a workload's Pods", async () => {
  const instance = await running("slow", "job");
  const first = await endJob(client, "slow-job");
  await instance.ready();
  await instance.edit({ parameters: { AGAIN: "1" } });
  expect(await endJob(client, "slow-job")).not.toBe(first);
  await instance.ready();

  const { uid } = (await client.get(Job, "slow-job")).metadata;
  const { items } = await client.list(Pod, { labels: { "batch.kubernetes.io/controller-uid": uid } });
  const hold = (finalizers) => client.patch(Pod, items[0].metadata.name, { metadata: { finalizers } });
  await hold(["example.com/hold"]);
  await instance.edit({ run: { plan: "stop" } });
  await until(client, Pod, items[0].metadata.name, ({ metadata }) => Boolean(metadata.deletionTimestamp));
  expect(await instance.held("PlanRunning")).toBe("Plan stop: Job slow-job: It is being deleted");
  expect(await client.find(ConfigMap, "slow-base")).toBeDefined();
  await hold(null);
  await instance.ready();
  expect(await client.find(ConfigMap, "slow-base")).toBeUndefined();
});

test.concurrent("Delete leaves an object that is not the instance's", async () => {
  const instance = await running("stranger", "drop");
  await instance.ready();
  await client.create(ConfigMap, { metadata: { name: "stranger-base" } });
  await instance.edit({ run: { id: "again" } });
  await instance.ready();
  expect(await client.find(ConfigMap, "stranger-base")).toBeDefined();
});

test.concurrent("Toggle follows its parameter, and may guard a kind that the cluster lacks", async () => {
  const instance = await running("toggle");
  const after = async (EXTRA) => {
    await instance.edit({ parameters: { EXTRA } });
    await instance.ready();
    return Boolean(await client.find(ConfigMap, "toggle-extra"));
  };
  expect([await after("false"), await after("True")]).toEqual([false, true]);
  await instance.edit({ parameters: { EXTRA: "perhaps" } });
  expect(await instance.held("InvalidParameter")).toMatch(/needs EXTRA to be true or false/);
  expect(await client.find(ConfigMap, "toggle-extra")).toBeDefined();
  expect(await after("0")).toBe(false);
  await instance.edit({ parameters: { MONITOR: true } });
  expect(await instance.held("PlanError")).toMatch(/does not serve monitors\.absent\.kudo\.test/);
});

test.concurrent("KudoOperator installs another package, waits for it, and passes edits on", async () => {
  const instance = await running("parent", "child");
  await until(client, ConfigMap, "parent-store-count", ({ data }) => data.count === "2");
  await instance.at("child", "IN_PROGRESS PENDING");
  await makeReady(client, "parent-store-server");
  await instance.ready();
  await instance.edit({ parameters: { SHARDS: "5" } });
  await instance.ready();
  expect((await client.get(Store, "parent-store")).spec.parameters).toEqual({ COUNT: 5 });
  expect((await client.get(ConfigMap, "parent-store-count")).data.count).toBe("5");
  await instance.edit({ parameters: { SHARDS: "many" } });
  expect(await instance.held("TemplateError")).toBe("store.yaml must give an integer for COUNT.");
  await client.delete(Sampler, "parent");
  await untilGone(client, ConfigMap, "parent-store-count");
});

test.concurrent("a Pipe waits for its Pod, which goes when the plan is cancelled", async () => {
  const instance = await running("piped", "pipe");
  const { spec } = await until(client, Pod, "piped-pipe-pipe", () => true);
  expect(spec.containers).toMatchObject([{ name: "waiter", image: "busybox:1.37" }]);
  await instance.cancel((await instance.at("pipe", "IN_PROGRESS PENDING")).id);
  await untilGone(client, Pod, "piped-pipe-pipe");
  expect(await client.find(Secret, "piped-pipe-a")).toBeUndefined();
});

test.concurrent.for([
  ["errs", "ERROR", "PlanError"],
  ["dies", "FATAL_ERROR", "PlanFailed"],
  ["hangs", "IN_PROGRESS", "PlanRunning"],
])("a Dummy that %s is %s, and the next step does not run", async ([plan, state, reason]) => {
  const instance = await running(plan, plan);
  expect((await instance.at(plan, `${state} PENDING`)).state).toBe(state);
  expect(await instance.held(reason)).toMatch(/The Dummy task/);
  expect(await client.find(ConfigMap, `${plan}-base`)).toBeDefined();
});
