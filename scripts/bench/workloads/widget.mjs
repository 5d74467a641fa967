// Three rows in one turn, since each starts from the state that the one before leaves.
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "../../../dist/kinds/index.js";
import { withEditor } from "../editor.mjs";
import { withRunning } from "../running.mjs";
import { earlyAndLate, quantile } from "../statistics.mjs";
import { checkWidgetsAndChildren, loadWidgets, untilConverged, untilQuiet, widgetName } from "../widgets.mjs";

const EDITS_A_SECOND = 100;
const SAMPLES = 60;

export default {
  operator: "widget",
  async turn(contender, plane, { rows, scaled }) {
    const count = scaled(5000);
    const check = () => checkWidgetsAndChildren(contender.name, plane, count);
    await plane.replace(ConfigMap);
    await loadWidgets(plane, count);
    plane.audit.clear();
    const measured = {
      converge: await withRunning(contender, plane, (running) => converge(running, plane, count)),
    };
    await check();
    if (!rows.includes("restart") && !rows.includes("edits")) return measured;

    await withEditor(plane, (editor) => {
      plane.audit.clear();
      return withRunning(contender, plane, async (running) => {
        measured.restart = await restart(running, plane, editor, count);
        if (rows.includes("edits")) measured.edits = await edits(running, plane, editor, scaled(6000));
      });
    });
    await check();
    return measured;
  },
};

async function converge(running, plane, count) {
  const statuses = await untilConverged(running, plane, count);
  return {
    seconds: (statuses.at(-1).answered - running.started) / 1000,
    cpuSeconds: running.cpuSeconds(),
    peakMiB: running.peakMiB(),
    writesEach: plane.audit.writes().length / count,
    requests: plane.audit.requests().length,
  };
}

/** The edit is made once the operator watches Widgets, so it is news and not part of the backlog. */
async function restart(running, { audit }, editor, count) {
  const watching = () =>
    audit.requests().some(({ verb, resource }) => verb === "watch" && resource === "widgets");
  await running.until("watches of Widgets", 1, watching, 5);
  const edited = Math.floor(count / 2);
  await editor.edit(edited);
  await running.until("edits", 1, () => editor.latencies.length);
  const reconciles = async () => (await running.metrics("controller_runtime_reconcile_total"))[0];
  await running.until("reconciles", count, reconciles, 250);
  await untilQuiet(audit);
  const isEdit = ({ name }) => name === widgetName(edited);
  const status = audit.writes().find((write) => isEdit(write) && write.subresource === "status");
  return {
    seconds: (status.answered - running.started) / 1000,
    writes: audit.writes().filter((write) => !isEdit(write)).length,
    editWrites: audit.writes().filter(isEdit).length,
    cpuSeconds: running.cpuSeconds(),
    peakMiB: running.peakMiB(),
  };
}

async function edits(running, { audit }, editor, count) {
  audit.clear();
  const [before, cpuBefore, rss] = [editor.latencies.length, running.cpuSeconds(), []];
  const sample = async () => {
    while (rss.push(running.rssMiB()) < SAMPLES) await sleep((count * 1000) / EDITS_A_SECOND / SAMPLES);
  };
  await Promise.all([editor.editSteadily(count, EDITS_A_SECOND), sample()]);
  await running.until("edits", count, () => editor.latencies.length - before);
  await untilQuiet(audit);
  const latencies = editor.latencies.slice(before);
  const [earlyMiB, lateMiB] = earlyAndLate(rss);
  return {
    p50Milliseconds: quantile(latencies, 0.5),
    p99Milliseconds: quantile(latencies, 0.99),
    earlyMiB,
    lateMiB,
    cpuSeconds: running.cpuSeconds() - cpuBefore,
    writesEach: audit.writes().length / count,
  };
}
