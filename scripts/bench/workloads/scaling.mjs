// The cache of ConfigMaps grows with the Widgets, and each list finds the same number.
import { ConfigMap } from "../../../dist/kinds/index.js";
import { withRunning } from "../running.mjs";
import { APP, checkWidgets, loadCopies, loadWidgets, untilConverged } from "../widgets.mjs";

const [WIDGETS_AN_APP, PARTS_AN_APP] = [10, 2];

export default {
  operator: "scaling",
  async turn(contender, plane, { scaled }) {
    const small = await measure(contender, plane, scaled(500));
    const large = await measure(contender, plane, 10 * scaled(500));
    return { scaling: { small, large } };
  },
};

async function measure(contender, plane, apps) {
  const count = apps * WIDGETS_AN_APP;
  await loadCopies(plane, ConfigMap, apps * PARTS_AN_APP, (index) => ({
    metadata: { name: `part-${index}`, labels: { [APP]: `app-${index % apps}` } },
    data: { part: String(index) },
  }));
  await plane.client.create(ConfigMap, { metadata: { name: "shared" }, data: { colour: "blue" } });
  await loadWidgets(plane, count, (index) => `app-${index % apps}`);
  plane.audit.clear();
  const measured = await withRunning(contender, plane, async (running) => {
    await untilConverged(running, plane, count);
    const [cpuMilliseconds, peakMiB] = [(running.cpuSeconds() * 1000) / count, running.peakMiB()];
    const [seconds, lists] = await running.metrics("list_seconds_sum", "list_seconds_count");
    return {
      cpuMilliseconds,
      listMicroseconds: (seconds * 1e6) / lists,
      peakMiB,
      writesEach: plane.audit.writes().length / count,
      configMapReads: plane.audit.requests().filter(({ resource }) => resource === "configmaps").length,
    };
  });
  await checkWidgets(contender.name, plane, count, { found: PARTS_AN_APP });
  return measured;
}
