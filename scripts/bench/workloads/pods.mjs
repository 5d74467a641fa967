// One Widget for each template counts its Pods, which shows that every Pod is in the cache.
import { Pod } from "../../../dist/kinds/index.js";
import { appOf, podOf } from "../pod.mjs";
import { withRunning } from "../running.mjs";
import { checkWidgets, loadWidgets, untilConverged } from "../widgets.mjs";

const REPLICAS = 100;

export default {
  operator: "pods",
  preload(etcd, { scaled }) {
    const templates = scaled(500);
    return etcd.put(Pod, templates * REPLICAS, (index) => podOf(index % templates, index));
  },
  async turn(contender, plane, { scaled }) {
    const templates = scaled(500);
    await plane.cached(Pod);
    await loadWidgets(plane, templates, appOf);
    plane.audit.clear();
    const pods = await withRunning(contender, plane, async (running) => {
      const [first] = await untilConverged(running, plane, templates);
      return {
        seconds: (first.answered - running.started) / 1000,
        cpuSeconds: running.cpuSeconds(),
        peakMiB: running.peakMiB(),
        writesEach: plane.audit.writes().length / templates,
        podReads: plane.audit.requests().filter(({ resource }) => resource === "pods").length,
      };
    });
    await checkWidgets(contender.name, plane, templates, { found: REPLICAS });
    const { items } = await plane.client.request({ path: "/api/v1/pods", query: { limit: "500" } });
    return { pods: { ...pods, bytesEach: JSON.stringify(items).length / items.length } };
  },
};
