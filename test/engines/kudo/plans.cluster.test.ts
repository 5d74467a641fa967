// When plans run, and what bad values, failures and upgrades do.
import { startOperator } from "setpoint";
import { engineOperator } from "setpoint/engines";
import { ConfigMap, Job, Namespace, Secret } from "setpoint/kinds";
import { testCluster, until, untilGone } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { countedHelm, endJob, instanceOf } from "./fixtures/cluster.ts";
import { configMap, folders, job, serial, task } from "./fixtures/packages.ts";

const folderWith = folders();
await countedHelm(folderWith);

function version(operatorVersion, { cleanup = true, parameters = [] } = {}) {
  const files = {
    "setpoint.yaml": { kudo: { group: "plans.kudo.test" } },
    "operator.yaml": {
      name: "shop",
      operatorVersion,
      tasks: [
        ...["config", "password", "backup", "farewell", "migration", "fragile"].map((name) => task(name)),
        task("drop", "Delete", "config"),
      ],
      plans: {
        deploy: serial("password", "config"),
        update: serial("config"),
        upgrade: serial("migration", "config"),
        backup: serial("backup"),
        rebuild: serial("drop", "fragile"),
        ...(cleanup && { cleanup: serial("farewell") }),
      },
    },
    "params.yaml": {
      parameters: [
        { name: "TITLE", default: "plain" },
        { name: "FILE", default: "first", trigger: "backup" },
        { name: "SIZE", type: "integer", default: "1", enum: [1, "2"] },
        { name: "ENGINE", default: "a", immutable: true },
        { name: "ZONES", type: "array", required: false, immutable: true },
        { name: "LIMITS", type: "map", required: false, trigger: "rebuild" },
        ...parameters,
      ],
    },
    "templates/config.yaml": configMap(
      "config",
      "  version: v{{ .OperatorVersion }}\n  title: {{ .Params.TITLE }}",
    ),
    "templates/password.yaml":
      "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Name }}-password\nstringData:\n  user: deploy\n  password: x{{ randAlphaNum 20 }}",
    "templates/backup.yaml": job("backup", "{{ .Params.FILE }}"),
    "templates/farewell.yaml": job("farewell"),
    "templates/migration.yaml": job("migration"),
    "templates/fragile.yaml": configMap("fragile", "  cpu: c{{ .Params.LIMITS.cpu }}"),
  };
  return engineOperator(folderWith(files));
}

const operator = await version("1.0.0");
const Shop = operator.controllers[0].kind;
const cluster = await testCluster();
afterAll(() => cluster.stop());
const namespace = await cluster.namespace();
const { client } = namespace;
await namespace.run(operator);

async function installed(name, where = client) {
  const instance = instanceOf(where, Shop, name);
  await instance.create();
  await instance.ready();
  return instance;
}
const configOf = async (name, where = client) => (await where.get(ConfigMap, `${name}-config`)).data;

test.concurrent("the server fills in defaults, and refuses what params.yaml does not allow", async () => {
  const instance = await installed("typed");
  expect((await client.get(Shop, "typed")).spec).toEqual({
    parameters: { TITLE: "plain", FILE: "first", SIZE: 1, ENGINE: "a" },
  });
  await expect(instance.edit({ parameters: { SIZE: "2" } })).rejects.toThrow(/must be of type integer/);
  await expect(instance.edit({ parameters: { SIZE: 3 } })).rejects.toThrow(/Unsupported value: 3/);
  await expect(instance.edit({ parameters: { ENGINE: "b" } })).rejects.toThrow(/ENGINE.*is immutable/);
  await expect(instance.edit({ run: { plan: "cleanup" } })).rejects.toThrow(/Unsupported value: "cleanup"/);
  await instance.edit({ parameters: { ZONES: ["a"] } });
  expect(await instance.held("InvalidParameter")).toBe("spec.parameters.ZONES is immutable: change it back.");
});

test.concurrent("each edit runs its parameter's plan, and one edit may run two in turn", async () => {
  const instance = await installed("edited");
  await instance.edit({ parameters: { TITLE: "new" } });
  expect(await instance.ready()).toMatchObject({ name: "update", cause: "parameter" });
  expect(await client.find(Job, "edited-backup")).toBeUndefined();
  await instance.edit({ parameters: { TITLE: "newer", FILE: "second" } });
  await instance.at("backup", "IN_PROGRESS");
  expect(await configOf("edited")).toMatchObject({ plan: "update", title: "newer" });
  await endJob(client, "edited-backup");
  expect(await instance.ready()).toMatchObject({ name: "backup", cause: "parameter" });
});

test.concurrent("each request runs its Job once, and a failed one stalls until the next", async () => {
  const instance = await installed("asked");
  await instance.edit({ run: { plan: "backup", id: "1" } });
  const first = await endJob(client, "asked-backup", "Failed");
  expect(await instance.held("PlanFailed")).toMatch(
    /^The plan backup failed: Job asked-backup: .*backoff limit/,
  );
  await instance.edit({ run: { id: "2" } });
  const second = await endJob(client, "asked-backup");
  await instance.ready();
  await instance.edit({ run: { id: "3" } });
  const third = await endJob(client, "asked-backup");
  await instance.ready();
  expect(new Set([first, second, third]).size).toBe(3);

  await client.delete(Job, "asked-backup");
  await instance.edit({ parameters: { TITLE: "later" } });
  expect((await instance.ready()).name).toBe("update");
  expect(await client.find(Job, "asked-backup")).toBeUndefined();
});

test.concurrent("cancelling a stuck plan stops its Job, and lets the edit behind it go ahead", async () => {
  const instance = await installed("stuck");
  await instance.edit({ run: { plan: "backup" } });
  const { id } = await instance.at("backup", "IN_PROGRESS");
  await instance.cancel("another run");
  await instance.edit({ parameters: { TITLE: "queued" } });
  expect(await instance.held("PlanRunning")).toMatch(/^Plan backup: Job stuck-backup/);
  expect((await configOf("stuck")).title).toBe("plain");

  await instance.cancel(id);
  expect(await instance.held("PlanCancelled")).toBe(
    "The plan backup was cancelled. Change or remove spec.run.",
  );
  await untilGone(client, Job, "stuck-backup");
  expect((await configOf("stuck")).title).toBe("queued");
  await instance.edit({ run: null });
  await instance.ready();
});

test.concurrent("drift is repaired from what was rendered, so a random password stays", async () => {
  const instance = await installed("drift");
  const { data, metadata } = await client.get(Secret, "drift-password");
  await client.delete(Secret, "drift-password");
  const again = await until(client, Secret, "drift-password", (now) => now.metadata.uid !== metadata.uid);
  expect(again.data).toEqual(data);
  // The Secret also holds this word.
  expect((await instance.ready()).name).toBe("deploy");
  expect(JSON.stringify(await client.get(Shop, "drift"))).not.toContain(atob(data.password));
});

test.concurrent("a template error in a late step deletes nothing, and repairs go on", async () => {
  const instance = await installed("broken");
  await instance.edit({ parameters: { LIMITS: { memory: "1Gi" } } });
  expect(await instance.held("TemplateError")).toMatch(
    /^fragile\.yaml prints a value that is missing, at "cpu"/,
  );
  await client.patch(ConfigMap, "broken-config", { data: { title: "defaced" } });
  await until(client, ConfigMap, "broken-config", ({ data }) => data.title === "plain");
  await instance.edit({ parameters: { LIMITS: { cpu: 1000000 } } });
  await instance.ready();
  expect((await client.get(ConfigMap, "broken-fragile")).data.cpu).toBe("c1000000");
});

test.concurrent("a value that would add an object is refused, and one that the server refuses is retried", async () => {
  const instance = await installed("odd");
  await instance.edit({
    parameters: { TITLE: "x\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: added" },
  });
  expect(await instance.held("UnsafeValue")).toMatch(
    /^The value of TITLE changes the structure of config\.yaml\./,
  );
  expect(await client.find(ConfigMap, "added")).toBeUndefined();
  await instance.edit({ parameters: { TITLE: "5" } });
  expect(await instance.held("PlanError")).toMatch(/expected string/);
  expect((await configOf("odd")).title).toBe("plain");
  await instance.edit({ parameters: { TITLE: "five" } });
  await instance.ready();
});

test.concurrent("a lost record runs deploy again, but no request, and deletes nothing", async () => {
  const instance = await installed("lost");
  await instance.edit({ parameters: { LIMITS: { cpu: 1 } }, run: { plan: "backup" } });
  const backup = await endJob(client, "lost-backup");
  await instance.ready();
  await client.patch(Secret, "lost-shop-plans", { data: { record: btoa("not a record") } });
  expect(await instance.held("RecordUnreadable")).toMatch(/lost-shop-plans is damaged/);
  await client.delete(Secret, "lost-shop-plans");
  expect((await instance.ready()).name).toBe("deploy");
  expect((await client.get(Job, "lost-backup")).metadata.uid).toBe(backup);
  expect(await client.find(ConfigMap, "lost-fragile")).toBeDefined();
});

test.concurrent.for(["Background", "Foreground"])(
  "deletion (%s) waits for cleanup",
  async (propagationPolicy) => {
    const name = propagationPolicy.toLowerCase();
    const instance = await installed(name);
    await instance.edit({ run: { plan: "backup" } });
    await instance.at("backup", "IN_PROGRESS");
    await client.delete(Shop, name, { propagationPolicy });
    await instance.at("cleanup", "IN_PROGRESS");
    await untilGone(client, Job, `${name}-backup`);
    await endJob(client, `${name}-farewell`);
    await untilGone(client, Shop, name);
  },
);

test.concurrent("a cleanup that fails holds the instance until it is skipped", async () => {
  const instance = await installed("held");
  await client.delete(Shop, "held");
  await endJob(client, "held-farewell", "Failed");
  expect(await instance.held("PlanFailed")).toMatch(/kudo\.setpoint\.dev\/cancel=cleanup/);
  expect(await configOf("held")).toBeDefined();
  await instance.cancel("cleanup");
  await untilGone(client, Shop, "held");
});

test.concurrent("a cleanup plan does not hold up the deletion of a namespace", async ({ onTestFinished }) => {
  const doomed = await cluster.namespace();
  // As an administrator, since a Role would go with the namespace.
  const running = await startOperator(operator, {
    client: doomed.client,
    namespaces: [doomed.name],
    log: () => {},
  });
  onTestFinished(() => running.stop());
  await installed("doomed", doomed.client);
  await cluster.client.delete(Namespace, doomed.name);
  await untilGone(doomed.client, Shop, "doomed");
});

test("a new version runs upgrade, and no plan for a parameter that it brings", async () => {
  const { client, run } = await cluster.namespace();
  const old = await run(operator);
  const instance = await installed("aging", client);
  await old.stop();
  await run(
    await version("2.0.0", {
      cleanup: false,
      parameters: [{ name: "NEW", default: "a", trigger: "backup" }],
    }),
  );
  expect((await instance.at("upgrade", "IN_PROGRESS PENDING")).cause).toBe("upgrade");
  expect((await client.get(Shop, "aging")).status.operatorVersion).toBe("1.0.0");
  await endJob(client, "aging-migration");
  expect((await instance.ready()).name).toBe("upgrade");
  expect((await client.get(Shop, "aging")).status.operatorVersion).toBe("2.0.0");
  expect((await configOf("aging", client)).version).toBe("v2.0.0");
  // This version has no cleanup plan, but the instance has the finalizer of the last.
  await client.delete(Shop, "aging");
  await untilGone(client, Shop, "aging");
});
