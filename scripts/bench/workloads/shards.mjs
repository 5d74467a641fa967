// The Widgets arrive once the replicas have dealt the shares.
import { readFileSync } from "node:fs";
import { withRunning } from "../running.mjs";
import { checkWidgets, loadWidgets, untilConverged } from "../widgets.mjs";

const SHARES = 256;

export default {
  operator: "shards",
  async turn({ name, command }, plane, { scaled }) {
    const sharded = { name, command: (metrics) => [...command(metrics), "--sharded"] };
    const one = await withReplicas(sharded, plane, 1, scaled(1500));
    const three = await withReplicas(sharded, plane, 3, scaled(1500));
    return { shards: { one, three } };
  },
};

async function withReplicas(contender, plane, wanted, count, replicas = []) {
  if (replicas.length === 0) await plane.replace(plane.Widget);
  if (replicas.length < wanted)
    return withRunning(contender, plane, (next) =>
      withReplicas(contender, plane, wanted, count, [...replicas, next]),
    );

  const dealt = () => {
    const held = replicas.map(sharesOf);
    return Math.max(...held) <= Math.ceil(SHARES / wanted) ? held.reduce((a, b) => a + b) : 0;
  };
  await replicas[0].until("shares dealt evenly", SHARES, dealt);
  plane.audit.clear();
  const [statuses] = await Promise.all([
    untilConverged(replicas[0], plane, count),
    loadWidgets({ ...plane, watched: true }, count),
  ]);
  await checkWidgets(contender.name, plane, count);
  return {
    perSecond: (count * 1000) / (statuses.at(-1).answered - statuses[0].received),
    writesEach: plane.audit.writes().filter(({ resource }) => resource !== "leases").length / count,
  };
}

function sharesOf({ log }) {
  return Number([...readFileSync(log, "utf8").matchAll(/"shares":(\d+)/g)].at(-1)?.[1] ?? 0);
}
