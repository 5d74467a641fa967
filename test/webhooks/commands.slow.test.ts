import { expect, onTestFinished, test } from "vitest";
import { folderWith, setpoint, write } from "../../src/cli/fixtures/cli.ts";
import { kind, operator, startOperator, validation } from "../../src/index.ts";
import {
  ConfigMap,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from "../../src/kinds/index.ts";
import { dropConversion } from "../../src/packaging/install.ts";
import { CRD, ignore } from "../../src/testing/crds.ts";
import { eventually, until, untilReady } from "../../src/testing/index.ts";
import { removeAbandoned } from "../../src/webhooks/registration/abandoned.ts";
import { registeredName } from "../../src/webhooks/registration/names.ts";
import { balancer, rig } from "./fixtures/rig.ts";

const { cluster, namespace } = await rig();
const STARTED = /"message":"Started"/;

function source(group, { version = "v2", webhooks = "" } = {}) {
  return `import { controller, field, mutation, operator, resource, validation, z } from "setpoint";
const names = { group: "${group}", kind: "Disk" };
const v1 = resource({ ...names, version: "v1", spec: z.object({ size: z.string(), blocks: field.int64().optional() }) });
const v2 = resource({
  ...names,
  version: "v2",
  spec: z.object({ gigabytes: z.int(), blocks: field.int64().optional(), tier: z.string().optional() }),
  previous: {
    resource: v1,
    up: ({ spec: { size, ...rest } }) => ({ spec: { ...rest, gigabytes: Number.parseInt(size) } }),
    down: ({ spec: { gigabytes, ...rest } }) => ({ spec: { ...rest, size: gigabytes + "G" } }),
  },
});
const Disk = ${version};
export default operator({ name: "disks", controllers: [controller(Disk, { reconcile() {} })], webhooks: [${webhooks}] });
`;
}
const limit = (most) =>
  `validation(Disk, { validate({ spec }, ctx) { if (spec.gigabytes > ${most}) ctx.deny("spec.gigabytes", "is over ${most}"); } })`;

async function project(prefix, options = {}) {
  const group = `${prefix}.webhooks.example.com`;
  const { name, client } = await namespace();
  const crd = `disks.${group}`;
  onTestFinished(async () => {
    await removeAbandoned(client, registeredName("disks", [name]));
    const live = await client.delete(CRD, crd).catch(ignore(404));
    if (live) await dropConversion(client, live).catch(ignore(404));
  });
  const [v1, v2] = ["v1", "v2"].map((version) =>
    kind({ apiVersion: `${group}/${version}`, kind: "Disk", plural: "disks", namespaced: true }),
  );
  const cwd = folderWith({ "operator.ts": source(group, options) });
  const start = (command, ...flags) =>
    setpoint([command, ".", "--kubeconfig", cluster.kubeconfig, ...flags], { cwd });
  const create = (size) => client.create(v1, { metadata: { generateName: "a" }, spec: { size } });
  const registered = async () =>
    (
      await Promise.all(
        [MutatingWebhookConfiguration, ValidatingWebhookConfiguration].map((kind) =>
          client.find(kind, registeredName("disks", [name])),
        ),
      )
    ).filter(Boolean);
  return { group, name, client, crd, v1, v2, cwd, start, create, registered };
}

async function stop({ child, ended }) {
  child.kill("SIGTERM");
  expect((await ended).code).toBe(0);
}

test("under run, objects stored as v1 are migrated to v2, and read back whole in both", async () => {
  const { group, client, crd, v1, v2, cwd, start } = await project("upgrade", { version: "v1" });
  const release = async (version) => {
    write(cwd, { "operator.ts": source(group, { version }) });
    // Cluster-wide, as only such an operator can migrate every object. Its one webhook is for its own group.
    const running = start("run", "--install-crds");
    await running.next(STARTED);
    return running;
  };
  const blocks = 2n ** 60n + 1n;
  const first = await release("v1");
  for (const n of [1, 2, 3])
    await client.create(v1, { metadata: { name: `d${n}` }, spec: { size: `${n}G`, blocks } });
  await stop(first);

  const second = await release("v2");
  await until(client, CRD, crd, ({ status }) => status.storedVersions.join() === "v2");
  const specs = async (version) => (await client.list(version)).items.map(({ spec }) => spec);
  expect(await specs(v2)).toEqual([1, 2, 3].map((gigabytes) => ({ gigabytes, blocks })));
  expect(await specs(v1)).toEqual(["1G", "2G", "3G"].map((size) => ({ size, blocks })));

  await client.patch(v2, "d1", { spec: { tier: "fast" } });
  await client.patch(v1, "d1", { spec: { size: "9G" } });
  expect((await untilReady(client, v2, "d1")).spec).toEqual({ gigabytes: 9, blocks, tier: "fast" });

  await stop(second);
  const { clientConfig } = (await client.get(CRD, crd)).spec.conversion.webhook;
  expect(clientConfig).toEqual({ service: expect.objectContaining({ name: "disks-webhook" }) });
  expect(await specs(v2)).toHaveLength(3);
});

test("of two copies, one serves; the other takes over when it is killed, and withdraws when stopped", async () => {
  const { name, start, create, registered } = await project("copies", { webhooks: limit(10) });
  const run = () => start("run", "-n", name, "--install-crds");
  const first = run();
  await first.next(STARTED);
  const second = run();
  await second.next(/Another copy serves/);
  await second.next(STARTED);
  await expect(create("11G")).rejects.toThrow("spec.gigabytes: is over 10");

  first.child.kill("SIGKILL");
  await first.ended;
  await eventually(() => create("10G"));
  await expect(create("11G")).rejects.toThrow("is over 10");
  expect(await registered()).toHaveLength(1);
  await stop(second);
  expect(await registered()).toEqual([]);
});

test("under dev, a save adds a version and webhooks, changes them, and takes them away", async () => {
  const { group, name, client, v2, cwd, start, create, registered } = await project("dev", { version: "v1" });
  const dev = start("dev", "-n", name);
  const save = (options) => {
    write(cwd, { "operator.ts": source(group, options) });
    return dev.next(/disks is running/);
  };
  await dev.next(/disks is running/);
  const { metadata } = await create("50G");

  await save({ webhooks: `${limit(10)}, mutation(Disk, { mutate({ spec }) { spec.tier ??= "slow"; } })` });
  expect((await client.get(v2, metadata.name)).spec.gigabytes).toBe(50);
  await expect(create("11G")).rejects.toThrow("is over 10");
  expect((await client.get(v2, (await create("1G")).metadata.name)).spec.tier).toBe("slow");

  // This version hangs once it is called, so it has to be killed, and cannot withdraw.
  await save({ webhooks: 'mutation(Disk, { timeout: "1s", mutate() { for (;;); } })' });
  await expect(create("1G")).rejects.toThrow("failed calling webhook");
  await save({ webhooks: limit(20) });
  await eventually(() => create("11G"));
  expect((await registered()).map(({ kind }) => kind)).toEqual(["ValidatingWebhookConfiguration"]);

  await stop(dev);
  expect(await registered()).toEqual([]);
}, 120_000);

test("a URL that the API server cannot reach, or a port in use, gives one line and leaves nothing", async () => {
  const { name, start, registered } = await project("unreachable", { webhooks: limit(1) });
  const { port } = await balancer();
  const failure = async (...flags) => {
    const url = `--webhook-url=https://127.0.0.1:${port}`;
    const common = ["-n", name, "--home-namespace", name, "--log-level=error"];
    const { code, stderr } = await start("run", ...common, url, ...flags).ended;
    expect([code, await registered()]).toEqual([1, []]);
    return stderr;
  };
  expect(await failure()).toMatch(/^error: Cannot serve webhooks on .*EADDRINUSE.*--webhook-address\.\n$/);
  expect(await failure("--webhook-address=127.0.0.1:0")).toMatch(/^error: The API server cannot reach .*\n$/);
});

test("replicas behind one URL share a certificate, and their configuration outlives them", async () => {
  const { name, client } = await namespace();
  const { port, backends } = await balancer();
  const url = `https://127.0.0.1:${port}`;
  onTestFinished(() => removeAbandoned(client, registeredName("shared", [name]), url));
  const replica = (id) => {
    const validate = (_, ctx) => ctx.deny(`by ${id}`);
    return startOperator(operator({ name: "shared", webhooks: [validation(ConfigMap, { validate })] }), {
      client,
      namespaces: [name],
      webhooks: { url, address: "127.0.0.1:0" },
      log: (entry) => entry.message === "Serving webhooks" && backends.push(entry.port),
    });
  };
  const replicas = await Promise.all([replica("a"), replica("b")]);
  onTestFinished(async () => {
    for (const each of replicas) await each.stop();
  });
  const refusal = () => client.create(ConfigMap, { metadata: { name: "x" } }).catch(({ message }) => message);
  await eventually(async () => (await refusal()).includes("denied"));
  // With the first one gone, only the other can answer.
  const [, first] = /by (.)$/.exec(await refusal());
  await replicas[first === "a" ? 0 : 1].stop();
  await eventually(async () => (await refusal()).endsWith(first === "a" ? "by b" : "by a"));
  await Promise.all(replicas.map((each) => each.stop()));
  expect(await refusal()).toContain("failed calling webhook");
});
