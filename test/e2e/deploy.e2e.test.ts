import { kind } from "setpoint";
import {
  ClusterRole,
  CustomResourceDefinition,
  Deployment,
  Lease,
  Namespace,
  Pod,
  Secret,
  ValidatingWebhookConfiguration,
} from "setpoint/kinds";
import { eventually, until, untilCondition, untilReady } from "setpoint/testing";
import { expect, onTestFinished, test } from "vitest";
import { commandsFor, edited } from "./fixtures/deploying.ts";
import { e2eCluster, playground } from "./fixtures/pods.ts";
import { vaultOperator } from "./fixtures/vault.ts";

const cluster = await e2eCluster();
const { cli, deploy } = commandsFor(cluster);
const vaultIn = (version) =>
  kind({ apiVersion: `vault.e2e.test/${version}`, kind: "Vault", plural: "vaults", namespaced: true });
const [V1, V2, CRD] = [vaultIn("v1"), vaultIn("v2"), "vaults.vault.e2e.test"];
const SLOW = { timeout: "3m" };

async function homeFor(operator) {
  const { name: home } = await cluster.namespace();
  await cluster.client.patch(Namespace, home, {
    metadata: { labels: { "pod-security.kubernetes.io/enforce": "restricted" } },
  });
  const flags = ["-n", home];
  onTestFinished(() => cli("deploy", operator, ...flags, "--remove", "--delete-data", "--timeout", "30s"));
  return { home, flags, inHome: cluster.client.derive({ namespace: home }) };
}

test("webhooks are served from the Pods, through an upgrade to a new API version that restarts no workload", async () => {
  const { client, space, run, fetchFrom } = await playground(cluster);
  const [first, second] = [vaultOperator(), vaultOperator({ v2: true })];
  const { flags } = await homeFor(second);
  await deploy(first, ...flags, "--watch-namespace", space.name);
  const admit = (name) => client.create(V1, { metadata: { name }, spec: { size: 3 } }, { dryRun: true });
  await expect(admit("bad")).rejects.toThrow(/metadata.name.*is refused by vault-operator-/);

  await client.create(V1, { metadata: { name: "a" }, spec: { size: 3 } });
  await untilReady(client, V1, "a", SLOW);
  const workload = async () =>
    (await client.list(Pod, { labels: { "setpoint.dev/parent-name": "a" } })).items;
  const [before] = await workload();
  await run("visitor");
  await eventually(async () => (await fetchFrom("visitor", before.status.podIP)) === "The agent answers.");

  await deploy(second, ...flags);
  await untilReady(client, V2, "a", SLOW);
  expect((await client.get(V2, "a")).spec).toEqual({ litres: 3 });
  expect((await client.get(V1, "a")).spec).toEqual({ size: 3 });
  await until(
    client,
    CustomResourceDefinition,
    CRD,
    ({ status }) => status?.storedVersions?.join() === "v2",
    SLOW,
  );
  expect((await workload()).map(({ metadata }) => metadata.uid)).toEqual([before.metadata.uid]);

  // A rollout of the same version fails no request.
  const failures = [];
  let rolling = true;
  const stream = (async () => {
    while (rolling) await admit("good").catch((error) => failures.push(error.message));
  })();
  await deploy(second, ...flags, "--env", "ROUND=2").finally(() => (rolling = false));
  await stream;
  expect(failures).toEqual([]);
});

test("removing waits for finalizers, keeps the data unless told otherwise, and leaves nothing else", async () => {
  const { client } = await playground(cluster);
  const operator = vaultOperator();
  const { home, flags, inHome } = await homeFor(operator);
  await eventually(async () => !(await client.find(CustomResourceDefinition, CRD)));
  await deploy(operator, ...flags, "--replicas", "1");
  for (const name of ["kept", "going"])
    await client.create(V1, { metadata: { name }, spec: { size: 1, locked: name === "going" } });
  for (const name of ["kept", "going"]) await untilReady(client, V1, name, SLOW);
  await client.delete(V1, "going");
  await untilCondition(client, V1, "going", { type: "Ready", status: "False", reason: "Locked" });

  const breaking = await cli("deploy", vaultOperator({ size: "z.string()" }), ...flags);
  expect(breaking).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/spec.size[^]*would break stored objects/),
  });
  const held = await cli("deploy", operator, ...flags, "--remove", "--timeout", "1s");
  expect(held).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: Vault \S+going is being finalized/),
  });
  await client.patch(V1, "going", { spec: { locked: false } });
  expect((await deploy(operator, ...flags, "--remove")).stderr).toMatch(/kept is kept with a finalizer/);

  expect((await client.list(V1)).items.map(({ metadata }) => metadata.name)).toEqual(["kept"]);
  expect(await client.find(Deployment, "kept")).toBeDefined();
  const left = await Promise.all([
    ...[Pod, Secret, Lease].map((each) => inHome.list(each)),
    ...[ClusterRole, ValidatingWebhookConfiguration].map((each) =>
      client.list(each, { labels: { "setpoint.dev/install": `vault-operator.${home}` } }),
    ),
  ]);
  expect(left.flatMap(({ items }) => items)).toEqual([]);
  expect(await cli("deploy", operator, ...flags, "--remove", "--delete-data")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("deploy it first"),
  });

  await deploy(operator, ...flags, "--replicas", "1");
  const plain = await deploy(vaultOperator({ webhook: false }), ...flags, "--replicas", "1");
  expect(plain.stderr).toContain("Removing ValidatingWebhookConfiguration");
  await client.create(V1, { metadata: { name: "bad" }, spec: { size: 1 } });
  await deploy(operator, ...flags, "--remove", "--delete-data");
  await eventually(
    async () =>
      !(await client.find(CustomResourceDefinition, CRD)) && !(await client.find(Deployment, "kept")),
  );
});

test("a failed rollout shows the Pod's reason and its last log lines, and registers no webhook", async () => {
  const crashing = edited(
    "tenant",
    (source) => `if (process.env.SETPOINT_IMAGE) throw new Error("No licence key.");\n${source}`,
  );
  const { home, flags } = await homeFor(crashing);
  const crashed = await cli("deploy", crashing, ...flags);
  expect(crashed.code).toBe(1);
  expect(crashed.stderr).toMatch(
    /last log lines of tenant-operator-[^]*No licence key[^]*error: The rollout failed\. Pod \S+ it ended with exit code 1/,
  );
  expect(
    await cluster.client.find(ValidatingWebhookConfiguration, `tenant-operator.${home}`),
  ).toBeUndefined();

  const absent = await cli("deploy", crashing, ...flags, "--image", "127.0.0.1:9/absent:1");
  expect(absent).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: .*ImagePullBackOff.*absent:1/),
  });
  const refused = await cli(
    "deploy",
    crashing,
    ...flags,
    "--image",
    "a:1",
    "--watch-namespace",
    "no-such-namespace",
  );
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: Nothing was changed.*no-such-namespace/),
  });
});
