// Times the console's answers with many resources on a local control plane.
import { connect } from "../../dist/client/index.js";
import { startConsole } from "../../dist/console/server.js";
import { resource, z } from "../../dist/index.js";
import { eventually, startControlPlane, testCluster } from "../../dist/testing/index.js";
import { flagsOf, numberWithin } from "./command.mjs";
import { median } from "./statistics.mjs";

const flags = flagsOf("bench:console", "Measure the console with many resources.", (command) =>
  command.option("--resources <count>", "how many", numberWithin(1, 200_000, { whole: true }), 10_000),
);
const Thing = resource({ group: "bench.example.com", version: "v1", kind: "Thing", spec: z.object({}) });
const plane = await startControlPlane();
const stopping = new AbortController();
try {
  await (await testCluster({ kubeconfig: plane.kubeconfig })).install(Thing);
  const client = await connect({ kubeconfig: plane.kubeconfig, namespace: "default" });
  let made = 0;
  const make = async () => {
    while (made < flags.resources)
      await client.create(Thing, {
        metadata: { name: `thing-${made++}`, labels: { team: `team-${made % 200}` } },
        spec: {},
      });
  };
  await Promise.all(Array.from({ length: 32 }, make));
  const { origin, search } = new URL(await startConsole(client, { signal: stopping.signal }));
  const ask = async (path, query = "") => (await fetch(`${origin}/api/${path}${search}&${query}`)).json();
  const timed = async (work) => {
    const began = performance.now();
    await work();
    return performance.now() - began;
  };
  const loading = await timed(() =>
    eventually(async () => (await ask("resources")).total === flags.resources),
  );
  console.log(`${flags.resources} resources were listed in ${loading.toFixed(0)} ms.`);
  for (const query of ["q=thing", "q=thing-42", "q=team=team-7&health=progressing", "offset=5000"]) {
    const times = [];
    for (let round = 0; round < 20; round++) times.push(await timed(() => ask("resources", query)));
    console.log(
      `${query.padEnd(36)} median ${median(times).toFixed(0)} ms, longest ${Math.max(...times).toFixed(0)} ms`,
    );
  }
} finally {
  stopping.abort();
  await plane.stop();
}
