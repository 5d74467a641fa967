// Edits Widgets for a long time while the operator's connections fail, and judges whether it leaks.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { exitAfter } from "../../dist/cli/terminal.js";
import { testCluster } from "../../dist/testing/index.js";
import { namedKubeconfig } from "../../dist/testing/kubectl.js";
import { ownedFolder } from "../../dist/testing/process.js";
import { now } from "./audit.mjs";
import { flagsOf, numberWithin } from "./command.mjs";
import { BENCH, bundled } from "./contenders.mjs";
import { withEditor } from "./editor.mjs";
import { planePrograms } from "./plane.mjs";
import { withRunning } from "./running.mjs";
import { soakVerdict } from "./statistics.mjs";
import { checkWidgetsAndChildren, widgetName } from "./widgets.mjs";

const EDITS_A_SECOND = 20;
const SAMPLES = 600;
/** Time to notice a silent connection and to recover. A short soak has less, so that it meets every fault. */
const FAULT_SECONDS = 30;
const FAULTS = {
  "reset connections": (proxy) => proxy.resetConnections(),
  "cut watches": (proxy) => proxy.cutWatches(),
  "lost replies": (proxy) => proxy.loseReply({ verb: "write", times: 5 }),
  GOAWAY: (proxy) => proxy.goAway(),
  "expired watches": (proxy) => proxy.failWatches({}, 410),
  "silent connections": (proxy) => proxy.freeze(),
  "refused connections": (proxy, seconds) =>
    proxy
      .down()
      .then(() => sleep(seconds * 100))
      .then(() => proxy.up()),
};

const flags = flagsOf(
  "npm run bench:soak --",
  "Looks for leaks under edits and connection faults.",
  (command) =>
    command
      .option("--minutes <count>", "how long to run", numberWithin(0.1, 1440), 20)
      .option("--widgets <count>", "how many Widgets to edit", numberWithin(1, 50_000, { whole: true }), 500)
      .option("--results <folder>", "where soak.json is saved", join(BENCH, "results")),
);

await exitAfter(async () => {
  mkdirSync(flags.results, { recursive: true });
  const scratch = await ownedFolder();
  const setpoint = await bundled("widget", scratch.path);
  const assets = namedKubeconfig({}) ? undefined : dirname((await planePrograms()).etcd.path);
  const cluster = await testCluster({ assets, crds: [setpoint.operator] });
  // A named cluster outlives this process.
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => void cluster.stop().finally(() => process.exit(1)));
  const result = await soak(cluster, setpoint, scratch.path).finally(() => cluster.stop());
  await scratch.remove();
  writeFileSync(join(flags.results, "soak.json"), `${JSON.stringify(result)}\n`);
  report(result);
});

async function soak(cluster, { operator, command }, folder) {
  const { name: namespace, client } = await cluster.namespace();
  const target = { client, Widget: operator.controllers[0].kind };
  const { config } = await cluster.credentialsFor(operator, { namespaces: [namespace] });
  const proxy = await cluster.proxy({ as: config });
  for (let index = 0; index < flags.widgets; index++)
    await client.create(target.Widget, {
      metadata: { name: widgetName(index) },
      spec: { message: "Hello", size: 0 },
    });

  const setpoint = {
    name: "setpoint",
    command: (metrics) => [...command(metrics), "--namespace", namespace],
  };
  const seconds = flags.minutes * 60;
  const edits = Math.round(seconds * EDITS_A_SECOND);
  return withRunning(setpoint, { kubeconfig: proxy.kubeconfig, folder }, async (running) => {
    const ready = async () =>
      (await client.list(target.Widget)).items.filter(({ status }) => status?.conditions).length;
    await running.until("Widgets", flags.widgets, ready, 500);
    const [samples, faults] = await withEditor(target, async ({ editSteadily, latencies }) => {
      const done = await Promise.all([
        sample(running, seconds),
        disturb(proxy, seconds),
        editSteadily(edits, EDITS_A_SECOND),
      ]);
      await running.until("edits", edits, () => latencies.length);
      return done;
    });
    await checkWidgetsAndChildren(running.name, target, flags.widgets);
    const { minutes, widgets } = flags;
    return {
      minutes,
      widgets,
      edits,
      faults,
      connections: proxy.connections(),
      verdict: soakVerdict(samples),
      samples,
    };
  });
}

async function sample(running, seconds) {
  const [samples, start] = [[], now()];
  while (now() - start < seconds * 1000) {
    const [heap] = await running.metrics("nodejs_heap_size_used_bytes");
    const latest = { rssMiB: running.rssMiB(), heapMiB: heap / 2 ** 20, descriptors: running.descriptors() };
    const elapsed = Math.round((now() - start) / 1000);
    if (samples.push({ seconds: elapsed, ...latest }) % 30 === 0) {
      const figures = Object.entries(latest).map(([name, value]) => `${name} ${value.toFixed(0)}`);
      console.error(`${elapsed} s: ${figures.join(", ")}`);
    }
    await sleep(Math.max(500, (seconds * 1000) / SAMPLES));
  }
  return samples;
}

/** Causes each fault in turn. Resolves to how often each was caused. */
async function disturb(proxy, seconds) {
  const [names, caused] = [Object.keys(FAULTS), {}];
  const turns = Math.max(names.length, Math.floor(seconds / FAULT_SECONDS));
  for (let turn = 0; turn < turns; turn++) {
    const name = names[turn % names.length];
    await Promise.all([FAULTS[name](proxy, seconds / turns), sleep((seconds * 1000) / turns)]);
    caused[name] = (caused[name] ?? 0) + 1;
    proxy.releaseAll();
    proxy.clearLog();
  }
  return caused;
}

function report({ minutes, edits, faults, connections, verdict }) {
  const caused = Object.values(faults).reduce((a, b) => a + b);
  console.log(
    `All ${edits} edits were served in ${minutes} minutes, through ${caused} faults and ${connections} connections.\n`,
  );
  console.log(
    "| Measure | Second quarter | Last quarter | Limit | Result |\n| --- | --- | --- | --- | --- |",
  );
  const labels = { rssMiB: "RSS, MiB", heapMiB: "Heap, MiB", descriptors: "Descriptors" };
  for (const { name, early, late, limit, flat } of verdict) {
    const figures = [early, late, limit].map((value) => value.toFixed(1));
    console.log(`| ${[labels[name], ...figures, flat ? "flat" : "**grew**"].join(" | ")} |`);
    if (!flat) process.exitCode = 1;
  }
}
