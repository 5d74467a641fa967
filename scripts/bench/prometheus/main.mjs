// Loads many monitors into one Prometheus on real nodes. Exits with 1 if a change takes over 10 s to load.
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../../dist/client/index.js";
import { kind } from "../../../dist/index.js";
import { Namespace, Pod, Secret } from "../../../dist/kinds/index.js";
import { eventually, until, untilReady } from "../../../dist/testing/index.js";
import { loadImages, setpoint } from "../../e2e/prepare.mjs";
import { flagsOf, numberWithin } from "../command.mjs";
import { median } from "../statistics.mjs";
import { applyMonitor, createTenants, LABELS, poolOf } from "./tenants.mjs";

const flags = flagsOf("bench:prometheus", "Measure a Prometheus with many monitors.", (command) =>
  command
    .option("--monitors <count>", "each with one target", numberWithin(1, 20_000, { whole: true }), 2000)
    .option("--changes <count>", "of one monitor, each timed", numberWithin(1, 100, { whole: true }), 10),
);
const Prometheus = kind({
  apiVersion: "prometheus.setpoint.dev/v1",
  kind: "Prometheus",
  plural: "prometheuses",
  namespaced: true,
});
const [CLUSTER, NAME, POD] = ["bench-prometheus", "bench", "bench-prometheus-0"];
const LONG = { timeout: "10m" };
const MOST_SECONDS = 10;

const report = (what, figure) => console.log(`${what.padEnd(44)} ${figure}`);
const secondsOf = (all) => `median ${median(all).toFixed(1)} s, longest ${Math.max(...all).toFixed(1)} s`;

function stopwatch() {
  const began = performance.now();
  return () => (performance.now() - began) / 1000;
}

async function get(client, path) {
  const command = ["wget", "-qO-", `http://127.0.0.1:9090${path}`];
  return (await client.exec(POD, command, { container: "prometheus" })).stdout;
}

function untilLoaded(client, earlier) {
  const isLoaded = ({ status }) =>
    status.revision !== earlier &&
    status.loadedRevision === status.revision &&
    status.monitors.accepted === flags.monitors;
  return until(client, Prometheus, NAME, isLoaded, LONG);
}

async function measureLoad(client) {
  const { status } = await untilReady(client, Prometheus, NAME, LONG);
  const elapsed = stopwatch();
  await client.patch(Prometheus, NAME, {
    spec: { serviceMonitorNamespaceSelector: { matchLabels: LABELS } },
  });
  await untilLoaded(client, status.revision);
  report(`${flags.monitors} monitors selected, until loaded`, `${elapsed().toFixed(1)} s`);
  await eventually(async () => {
    await sleep(1000);
    const { data } = JSON.parse(await get(client, "/api/v1/query?query=sum(up)"));
    return Number(data.result[0]?.value[1]) === flags.monitors;
  }, LONG);
  report("  until each is scraped, at a 30 s interval", `${elapsed().toFixed(0)} s`);
}

async function measureChanges(client) {
  const [loads, targets] = [[], []];
  for (let change = 0; change < flags.changes; change++) {
    const at = Math.floor((change * flags.monitors) / flags.changes);
    const { revision } = (await client.get(Prometheus, NAME)).status;
    const elapsed = stopwatch();
    await applyMonitor(client, at, "second");
    await untilLoaded(client, revision);
    loads.push(elapsed());
    await eventually(async () => {
      const { data } = JSON.parse(await get(client, `/api/v1/targets?state=active&scrapePool=${poolOf(at)}`));
      return data.activeTargets[0]?.labels.edition === "second";
    }, LONG);
    targets.push(elapsed());
    // Prometheus takes up targets on a beat of 5 s, and each change should meet it at another point.
    await sleep((5000 * change) / flags.changes);
  }
  report("One change, until loaded", secondsOf(loads));
  report("  until its target has the new label", secondsOf(targets));
  if (Math.max(...loads) > MOST_SECONDS) process.exitCode = 1;
}

async function measureRest(client) {
  const lastReload = async () =>
    /^prometheus_config_last_reload_success_time.*/m.exec(await get(client, "/metrics"))[0];
  const before = await lastReload();
  await sleep(60_000);
  report("Reloaded in an idle minute", before === (await lastReload()) ? "no" : "yes");
  const { data } = await client.get(Secret, "bench-prometheus-config");
  report(
    "The configuration's first part",
    `${(Buffer.byteLength(data.part, "base64") / 1024).toFixed(0)} KiB`,
  );
}

async function measureMemory(client) {
  const tell = (what, status) => {
    const [now, peak] = ["VmRSS", "VmHWM"].map(
      (field) => new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1] >> 10,
    );
    report(what, `${now} MiB resident, ${peak} MiB at its peak`);
  };
  const namespace = "prometheus-operator";
  const read = ["node", "-p", 'fs.readFileSync("/proc/1/status", "utf8")'];
  for (const { metadata } of (await client.list(Pod, { namespace })).items)
    tell("A replica of the operator", (await client.exec(metadata.name, read, { namespace })).stdout);
  // The brackets keep the search from finding itself.
  for (const [what, pattern] of [
    ["The helper", "[f]ollow"],
    ["Prometheus", "[c]onfig.file"],
  ]) {
    const script = `cat $(dirname $(grep -l '${pattern}' /proc/[0-9]*/cmdline))/status`;
    tell(what, (await client.exec(POD, ["sh", "-c", script], { container: "prometheus" })).stdout);
  }
}

const kubeconfig = await setpoint("cluster", "up", "--nodes", "1", "--name", CLUSTER);
try {
  await loadImages(kubeconfig);
  await setpoint("deploy", "prometheus", "--kubeconfig", kubeconfig);
  const client = (await connect({ kubeconfig })).derive({ namespace: NAME });
  await client.create(Namespace, { metadata: { name: NAME } });
  const spec = { serviceMonitorSelector: {}, kubelets: { scrape: false } };
  await client.create(Prometheus, { metadata: { name: NAME }, spec });
  await createTenants(client, flags.monitors);
  report("Cores, shared with the cluster", availableParallelism());
  for (const measure of [measureLoad, measureChanges, measureRest, measureMemory]) await measure(client);
  client.close();
} finally {
  await setpoint("cluster", "down", "--name", CLUSTER);
}
