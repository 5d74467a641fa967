import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap } from "../../../dist/kinds/index.js";
import { now } from "../audit.mjs";
import { withRunning } from "../running.mjs";
import { median } from "../statistics.mjs";
import { checkWidgetsAndChildren, loadWidgets, untilConverged } from "../widgets.mjs";

const node = (code) => ({ name: "node", command: () => [process.execPath, "-e", code] });

export default {
  operator: "widget",
  async turn(contender, plane, { scaled }) {
    const rssAtRest = async (running) => {
      await sleep(Math.max(500, scaled(5000)));
      return running.rssMiB();
    };
    const starts = [];
    while (starts.length < 5)
      starts.push(
        await withRunning(node("0"), plane, ({ ended, started }) => ended.then(() => now() - started)),
      );
    const nodeMiB = await withRunning(node("setInterval(() => {}, 1e6)"), plane, rssAtRest);

    await plane.replace(ConfigMap);
    await loadWidgets(plane, 1);
    plane.audit.clear();
    const idle = await withRunning(contender, plane, async (running) => {
      await untilConverged(running, plane, 1);
      const [first] = plane.audit.writes();
      const reads = plane.audit
        .requests()
        .filter(({ verb, answered }) => ["list", "watch"].includes(verb) && answered <= first.received);
      const sync =
        Math.max(...reads.map((read) => read.answered)) - Math.min(...reads.map((read) => read.received));
      return {
        rssMiB: await rssAtRest(running),
        startMilliseconds: first.received - running.started - sync,
        syncMilliseconds: sync,
        writes: plane.audit.writes().length,
      };
    });
    await checkWidgetsAndChildren(contender.name, plane, 1);
    return { idle: { ...idle, nodeMiB, nodeMilliseconds: median(starts) } };
  },
};
