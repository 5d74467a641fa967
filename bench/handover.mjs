// Times the handover between replicas: from a signal to the old one until an edit made just after it is Ready.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { kind } from "setpoint";
import { eventually, startControlPlane } from "setpoint/testing";

const [ROUNDS, OBJECTS] = [Number(process.argv[2] ?? 3), 500];
const Widget = kind({
  apiVersion: "bench.example.com/v1",
  kind: "Widget",
  plural: "widgets",
  namespaced: true,
});
const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const plane = await startControlPlane();
const { client } = plane;
const children = [];
let size = 0;

async function replica(mode) {
  const args = ["run", path("widget"), "--install-crds", "--kubeconfig", plane.kubeconfig, mode];
  const child = spawn(process.execPath, [path("../dist/cli/main.js"), ...args], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  children.push(child);
  const log = [];
  createInterface(child.stderr).on("line", (line) => log.push(JSON.parse(line)));
  const said = (check) => eventually(() => log.some(check));
  await said(({ message }) => message === "Started");
  return { child, said };
}

/** With sixteen objects, some are all but certain to be in the old replica's shares. */
async function edit(count = 16) {
  const spec = { message: "hello", size: ++size };
  for (let at = 0; at < count; at++) await client.apply(Widget, { metadata: { name: `w${at}` }, spec });
  for (let at = 0; at < count; at++) {
    await eventually(async () => {
      const { metadata, status } = await client.get(Widget, `w${at}`);
      return status?.observedGeneration === metadata.generation;
    });
  }
}

try {
  for (const mode of ["--leader-elect", "--sharded"]) {
    let old = await replica(mode);
    await edit(OBJECTS);
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      const seconds = [];
      for (let round = 0; round < ROUNDS; round++) {
        const next = await replica(mode);
        if (mode === "--sharded") await next.said(({ shares }) => shares === 128);
        await edit();
        const start = performance.now();
        old.child.kill(signal);
        await once(old.child, "exit");
        await edit();
        seconds.push((performance.now() - start) / 1000);
        old = next;
      }
      console.log(`${mode} ${signal}: ${seconds.map((each) => each.toFixed(2)).join(", ")} s`);
    }
    old.child.kill("SIGTERM");
    await once(old.child, "exit");
  }
} finally {
  for (const child of children) child.kill("SIGKILL");
  await plane.stop();
}
