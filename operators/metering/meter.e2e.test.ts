import { resource, z } from "setpoint";
import { Job, PersistentVolumeClaim, Pod, Role, RoleBinding, Secret } from "setpoint/kinds";
import { callMeter, closedReport, UsageRecord, usageReport } from "setpoint/metering";
import { eventually, testCluster, until, untilReady } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { openConsole } from "../../test/console/browser.ts";
import { commandsFor } from "../../test/e2e/fixtures/deploying.ts";
import { LONG, spaceFor } from "../fixtures/e2e.ts";
import { PostgresCluster } from "../postgres/operator.ts";
import { Prometheus } from "../prometheus/operator.ts";
import { Meter, RateCard, Report } from "./operator.ts";

const Gadget = resource({ group: "metered.test", version: "v1", kind: "Gadget", spec: z.object({}) });
const cluster = await testCluster();
afterAll(() => cluster.stop());
await cluster.install(Gadget);
const { cli } = commandsFor(cluster);
const HOME = { namespace: "metering-operator" };
const home = cluster.client.derive(HOME);
const TEAM = "=1+1";

async function useMeter(spec: object) {
  await home.patch(Meter, "basic", { spec: { interval: "3s", ...spec } });
  onTestFinished(() =>
    home.patch(Meter, "basic", { spec: { interval: null, postgres: null, prometheus: null } }).then(() => {}),
  );
  await untilReady(home, Meter, "basic", LONG);
}

/** Runs workloads of known requests, kills the meter in their midst, and compares the bill with the Pods' own times. */
async function billAcrossKill(space) {
  const { client, name: namespace, faults } = space;
  const from = new Date().toISOString();
  const owned = async (name: string) => {
    const { uid } = (await client.create(Gadget, { metadata: { name }, spec: {} })).metadata;
    return {
      name,
      ownerReferences: [{ apiVersion: Gadget.apiVersion, kind: "Gadget", name, uid, controller: true }],
    };
  };
  const job = async (name: string, script: string, requests: object, more = {}) => {
    const containers = [
      { name, image: "busybox:1.37", command: ["sh", "-c", script], resources: { requests }, ...more },
    ];
    await client.create(Job, {
      metadata: await owned(name),
      spec: {
        template: { metadata: { labels: { job: name } }, spec: { restartPolicy: "Never", containers } },
      },
    });
  };
  const podOf = (name: string, phase: string) =>
    eventually(
      async () =>
        (await client.list(Pod, { labels: { job: name } })).items.find(
          ({ status }) => status.phase === phase,
        ),
      LONG,
    );
  const rows = async () =>
    Object.fromEntries(
      (await usageReport(client, { by: ["resource"], from, namespace })).rows.map((row) => [
        row.resource,
        row,
      ]),
    );
  const WAIT = "until [ -e /tmp/done ]; do sleep 0.2; done";
  await job("long", WAIT, { cpu: "50m", memory: "64Mi" });
  await job(
    "busy",
    "until [ -e /tmp/done ]; do :; done",
    { cpu: "1m" },
    { resources: { requests: { cpu: "1m" }, limits: { cpu: "50m" } } },
  );
  await job("brief", "sleep 5", { cpu: "0.25", memory: "128Mi" });
  await client.create(UsageRecord, { metadata: await owned("units"), spec: { counts: { backups: 2 } } });
  const brief = await podOf("brief", "Succeeded");
  await client.delete(Job, "brief", { propagationPolicy: "Background" });
  await eventually(
    async () => (await rows()).busy.cpuUsedCoreHours > 0 && (await client.list(Job)).items.length === 2,
    LONG,
  );

  const [meter] = (await home.list(Pod, { labels: { "app.kubernetes.io/name": "meter" } })).items;
  await faults.pod(meter.metadata.name, HOME).kill();
  await client.patch(UsageRecord, "units", { spec: { counts: { backups: 5 } } });
  await until(
    home,
    Pod,
    meter.metadata.name,
    ({
      status: {
        containerStatuses: [own],
      },
    }) => own.restartCount > meter.status.containerStatuses[0].restartCount && own.ready,
    LONG,
  );
  for (const name of ["long", "busy"])
    await client.exec((await podOf(name, "Running")).metadata.name, ["touch", "/tmp/done"]).catch(() => {});
  const [long] = await Promise.all([podOf("long", "Succeeded"), podOf("busy", "Succeeded")]);

  const hoursOf = ({ status }) =>
    (Date.parse(status.containerStatuses[0].state.terminated.finishedAt) - Date.parse(status.startTime)) /
    3_600_000;
  const isNear = (found: number, right: number) => Math.abs(found / right - 1) < 0.01;
  const billed = await eventually(async () => {
    const found = await rows();
    expect(
      isNear(found.long.cpuRequestedCoreHours, 0.05 * hoursOf(long)),
      JSON.stringify([found.long, hoursOf(long)]),
    ).toBe(true);
    return found;
  });
  const figures = [
    [billed.long.memoryRequestedGiBHours, hoursOf(long) / 16],
    [billed.brief.cpuRequestedCoreHours, hoursOf(brief) / 4],
    [billed.brief.memoryRequestedGiBHours, hoursOf(brief) / 8],
  ];
  expect(figures.filter(([found, right]) => !isNear(found, right))).toEqual([]);
  expect(billed.long).toMatchObject({ operator: "metered.test", kind: "Gadget", namespace });
  expect(billed.busy.cpuBilledCoreHours).toBeGreaterThan(1.5 * billed.busy.cpuRequestedCoreHours);
  expect(billed.units.units).toEqual({ backups: 5 });
  const { gaps } = await usageReport(client, { by: ["kind"], from });
  expect(gaps.filter((gap) => Date.parse(gap.from) > Date.parse(from))).toHaveLength(1);
  return { from, billed };
}

test("the embedded database bills exactly across a kill, closes a period, and shows each only their own", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client, name: namespace } = space;
  await useMeter({});
  await client.create(RateCard, {
    metadata: { name: namespace },
    spec: { currency: TEAM, cpuCoreHour: "3600" },
  });
  onTestFinished(() => client.delete(RateCard, namespace).then(() => {}));
  const minute = (later: number) =>
    new Date(Math.floor((Date.now() + later) / 60_000) * 60_000).toISOString();
  const period = { from: minute(0), to: minute(70_000), rateCard: namespace };
  await expect(
    client.create(Report, { metadata: { name: "bill" }, spec: { from: period.to, to: period.from } }),
  ).rejects.toThrow("upside down");
  await client.create(Report, { metadata: { name: "bill" }, spec: period });
  const { from } = await billAcrossKill(space);

  const { stdout } = await cli("report", "--by", "resource", "--since", "1h", "-o", "json");
  expect(JSON.parse(stdout).rows).toContainEqual(
    expect.objectContaining({
      operator: "metering-operator",
      kind: "Meter",
      storageGiBHours: expect.toSatisfy((hours) => hours > 0),
    }),
  );
  expect((await cli("report", "-n", namespace)).stdout).toMatch(
    new RegExp(`^${namespace} +metered.test +Gadget +brief `, "m"),
  );
  expect((await cli("report", "-n", namespace, "--rate-card", namespace, "-o", "csv")).stdout).toContain(
    `,'${TEAM},`,
  );

  const ann = client.derive({ impersonate: { user: "ann" } });
  const seenByAnn = async () =>
    (await usageReport(ann, { by: ["namespace"], from })).rows.map((row) => row.namespace);
  expect(await seenByAnn()).toEqual([]);
  await client.create(Role, {
    metadata: { name: "pods" },
    rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }],
  });
  await client.create(RoleBinding, {
    metadata: { name: "pods" },
    roleRef: { apiGroup: Role.group, kind: "Role", name: "pods" },
    subjects: [{ kind: "User", name: "ann" }],
  });
  await expect.poll(seenByAnn, { timeout: 30_000 }).toEqual([namespace]);
  await expect(usageReport(ann, { by: ["kind"], from, ...HOME })).rejects.toThrow("may not list Pods");
  await expect(closedReport(ann, { namespace, name: "bill" })).rejects.toThrow("may not get");
  await expect(
    callMeter(ann, { ...HOME, service: "basic-meter", ticket: "e30.e30" }, "health", {}),
  ).rejects.toThrow("not this meter's");

  const { page } = await openConsole(cluster.kubeconfig, "#/usage?hours=1");
  await page
    .getByRole("img", { name: /^Cost over time/ })
    .locator("rect[class]")
    .first()
    .waitFor();
  await page.getByRole("button", { name: "By resource" }).click();
  await page.getByRole("row", { name: `${namespace}/brief` }).waitFor();

  const { status } = await untilReady(client, Report, "bill", LONG);
  const closed = await closedReport(client, { namespace, name: "bill" });
  expect([new Set(closed.rows.map((row) => row.namespace)), closed.total]).toEqual([
    new Set([namespace]),
    status.total,
  ]);
  await client.patch(RateCard, namespace, { spec: { cpuCoreHour: "1" } });
  expect(JSON.parse((await cli("report", "bill", "-n", namespace, "-o", "json")).stdout)).toEqual(closed);
});

test("so does PostgreSQL, with use from Prometheus, and a database's retained volume is billed to it", async (context) => {
  const space = await spaceFor(cluster, context);
  const { client, name: namespace } = space;
  await client.create(PostgresCluster, { metadata: { name: "store" }, spec: { replicas: 1 } });
  await client.create(Prometheus, { metadata: { name: "use" }, spec: { scrapeInterval: "5s" } });
  await Promise.all([
    untilReady(client, PostgresCluster, "store", LONG),
    untilReady(client, Prometheus, "use", LONG),
  ]);
  await home.create(Secret, {
    metadata: { name: namespace },
    data: (await client.get(Secret, "store-app")).data,
  });
  onTestFinished(() => home.delete(Secret, namespace).then(() => {}));
  await useMeter({
    postgres: { secret: namespace },
    prometheus: { url: `http://use.${namespace}.svc:9090` },
  });
  const { billed } = await billAcrossKill(space);
  expect(
    (await client.list(PersistentVolumeClaim)).items.map(({ metadata }) => metadata.ownerReferences),
  ).toEqual([undefined, undefined]);
  for (const [name, operator] of [
    ["store", "postgres-operator"],
    ["use", "prometheus-operator"],
  ])
    expect([
      billed[name].operator,
      billed[name].storageGiBHours > 0,
      billed[name].memoryUsedGiBHours > 0,
    ]).toEqual([operator, true, true]);
});
