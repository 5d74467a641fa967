// Keeps the benchmark alive at a tiny size. Each turn checks its own end state, and fails the command.
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";

const results = mkdtempSync(join(tmpdir(), "setpoint-bench-"));
afterAll(() => rmSync(results, { recursive: true }));
const saved = (name) => JSON.parse(readFileSync(join(results, `${name}.json`), "utf8"));

function run(script, ...args) {
  const path = fileURLToPath(new URL(`../../scripts/bench/${script}.mjs`, import.meta.url));
  return new Promise((resolve) =>
    execFile(process.execPath, [path, "--results", results, ...args], (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    ),
  );
}

async function measure(...rows) {
  const { code, stdout, stderr } = await run("main", "--scale=0.01", "--rounds=1", `--rows=${rows.join()}`);
  expect(code, stderr).toBe(0);
  expect(stdout).not.toContain("not run");
  const firstRound = ({ runs }) =>
    Object.fromEntries(Object.entries(runs).map(([who, [first]]) => [who, first]));
  return rows.map(saved).map(firstRound);
}

test("every contender converges in two writes an object, and a restart writes only for the edit", async () => {
  const [converge, restart, edits] = await measure("converge", "restart", "edits");
  for (const who of ["setpoint", "controller-runtime", "kopf", "client-node", "bare"])
    expect(converge[who].writesEach, who).toBe(2);
  for (const who of ["setpoint", "controller-runtime"]) {
    expect(restart[who], who).toMatchObject({ writes: 0, editWrites: 2 });
    // On a slow machine, two edits of one Widget can be served together, or the second can overtake a write.
    expect(edits[who].writesEach, who).toBeGreaterThan(1.5);
    expect(edits[who].writesEach, who).toBeLessThan(2.5);
  }
  // No request for each object but its writes.
  expect(converge.setpoint.requests).toBeLessThan(2.5 * 50);
});

test("Pods of about 6 kB are counted from a cache that one request filled", async () => {
  const [pods] = await measure("pods");
  for (const who of ["setpoint", "controller-runtime"])
    expect(pods[who], who).toMatchObject({ writesEach: 1, podReads: 1 });
  expect(Math.round(pods.setpoint.bytesEach / 1000)).toBe(6);
});

test("the idle operator writes for its one Widget alone", async () => {
  const [idle] = await measure("idle");
  expect(idle.setpoint.writes).toBe(2);
});

test("reads of ConfigMaps cost no request at either size", async () => {
  const [scaling] = await measure("scaling");
  const counts = { writesEach: 1, configMapReads: 1 };
  expect(scaling.setpoint).toMatchObject({ small: counts, large: counts });
});

test("no two shards write for one Widget", async () => {
  const [shards] = await measure("shards");
  expect(shards.setpoint).toMatchObject({ one: { writesEach: 1 }, three: { writesEach: 1 } });
});

test("a profile names the source's files", async () => {
  const { code, stdout, stderr } = await run("main", "--scale=0.01", "--rows=converge", "--profile", results);
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/%\s+dist\/\w+\/.*\.js/);
  expect(readFileSync(join(results, "widget-1.cpuprofile"), "utf8")).toContain("dist/runtime/");
});

test("a soak serves every edit through every fault, and exits as its verdict says", async () => {
  const { code, stdout, stderr } = await run("soak", "--minutes=0.25", "--widgets=10");
  expect(stdout, stderr).toContain("All 300 edits were served");
  const { faults, connections, verdict } = saved("soak");
  expect(Object.keys(faults)).toHaveLength(7);
  expect(connections).toBeGreaterThan(1);
  // So short a soak is all warm-up, and either verdict may come.
  expect(code).toBe(verdict.every(({ flat }) => flat) ? 0 : 1);
});

test.each([
  ["--rows=everything", "Choose from converge"],
  ["--scale=0", "Give a number"],
  ["--rounds=1.5", "Give a whole number"],
])("%s is a wrong call", async (flag, message) => {
  expect(await run("main", flag)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});
