import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { controller, operator, resource, z } from "setpoint";
import { ConfigMap } from "setpoint/kinds";
import { eventually, type TestCluster, testCluster, untilReady } from "setpoint/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { folderWith, noteOperator, setpoint } from "../../src/cli/fixtures/cli.ts";
import { fetchText } from "./fixtures/scrape.ts";

const GROUP = "why.seeing.test";
const Note = resource({ group: GROUP, version: "v1", kind: "Note", spec: z.object({ text: z.string() }) });
const NOTES = `notes.${GROUP}`;
const SOCKETS = `setpoint-why-${process.getuid()}`;

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
  await cluster.install(Note);
});
afterAll(() => cluster.stop());

async function scene() {
  const space = await cluster.namespace();
  const cwd = folderWith({ "operator.ts": noteOperator(GROUP) });
  const tmp = folderWith({}, "why");
  const cli = (...args: string[]) =>
    setpoint([...args, "-n", space.name], { cwd, env: { KUBECONFIG: cluster.kubeconfig, TMPDIR: tmp } });
  const run = async (...flags: string[]) => {
    const running = cli("run", ".", ...flags);
    await running.next(/"Started"/);
    return running;
  };
  const write = async (text: string) => {
    await space.client.apply(Note, { metadata: { name: "a" }, spec: { text } });
    await untilReady(space.client, Note, "a");
  };
  return { space, tmp, run, write, why: (...args: string[]) => cli("why", ...args).ended };
}

test("why tells an object's story from an operator on this machine, and users' text stays text", async () => {
  const { space, tmp, run, write, why } = await scene();
  const running = await run("--audit-log", "-");
  await write("one");
  await write("two\u001b[2J\n  forged\u202e");
  await running.next(/"generation":2/);
  const { code, stdout } = await why(`${NOTES}/a`);
  expect([
    code,
    stdout
      .replace(/^\d{4}-\S+ \S+/gm, "TIME")
      .replace(/\([\d.]+m?s,/g, "(SPAN,")
      .replace(/, on .*/, ""),
  ]).toEqual([
    0,
    `Note ${space.name}/a

By controller note of notes

TIME  ready (SPAN, generation 1)
  because   Note a was created
  created   ConfigMap a
              + data.text: "one"
  status    Note a
              + status.conditions[type=Ready].message: ""
              + status.conditions[type=Ready].reason: "Reconciled"
              + status.conditions[type=Ready].status: "True"
              ~ status.observedGeneration: -1 → 1

TIME  ready (SPAN, generation 2)
  because   Note a changed: spec.text
  updated   ConfigMap a
              ~ data.text: "one" → "two\\u001b[2J\\n  forged\\u202e"
  status    Note a
              ~ status.observedGeneration: 1 → 2
`,
  ]);
  const audit = running.seen.stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(JSON.parse((await why(NOTES, "a", "-o", "json", "--last", "1")).stdout).records).toEqual(
    audit.slice(-1),
  );
  expect((await why("configmap/a")).stderr).toContain(
    `ask about its parent: setpoint why note.${GROUP}/a -n ${space.name}`,
  );
  expect(await why(`${NOTES}/b`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not exist"),
  });
  await space.client.delete(Note, "a");
  expect((await why(`${NOTES}/a`)).stdout).toMatch(/^Note \S+ \(no longer exists\)/);

  const [, address] = /"metrics":"(127\.0\.0\.1:\d+)"/.exec(running.seen.stderr);
  expect((await fetchText(address, "/readyz")).code).toBe(200);
  expect(statSync(join(tmp, SOCKETS)).mode & 0o777).toBe(0o700);
  running.child.kill("SIGTERM");
  await running.ended;
  expect(readdirSync(tmp)).toEqual([]);
});

test("the records of replicas are merged, and one that is frozen or killed hides nothing else", async () => {
  const { tmp, run, write, why } = await scene();
  const replicasIn = (stdout: string) => [
    ...new Set(JSON.parse(stdout).records.map(({ replica }) => Number(replica.split("/")[1]))),
  ];
  const first = await run();
  await write("one");
  const second = await run();
  expect(replicasIn((await why(`${NOTES}/a`, "-o", "json")).stdout)).toEqual([
    first.child.pid,
    second.child.pid,
  ]);

  first.child.kill("SIGSTOP");
  const frozen = await why(`${NOTES}/a`, "-o", "json").finally(() => first.child.kill("SIGKILL"));
  expect([replicasIn(frozen.stdout), frozen.stderr]).toEqual([
    [second.child.pid],
    `warning: Cannot ask process ${first.child.pid}: no answer in 5 s.\n`,
  ]);
  await first.ended;
  expect(await why(`${NOTES}/a`)).toMatchObject({ code: 0, stderr: "" });
  expect(readdirSync(join(tmp, SOCKETS))).toHaveLength(1);
});

test("a caller who may not get the object is told nothing", async () => {
  const { space, run, write, why } = await scene();
  await run();
  await write("private");
  const other = operator({ name: "other", controllers: [controller(ConfigMap, { reconcile() {} })] });
  const { kubeconfig } = await cluster.credentialsFor(other, { namespaces: [space.name] });
  expect(await why(`${NOTES}/a`, "--kubeconfig", kubeconfig)).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^error: .*(cannot|may not) get.*\n$/),
  });
});

test("a folder that others can use is trusted by neither side, and the operator works on", async () => {
  const { tmp, run, write, why } = await scene();
  mkdirSync(join(tmp, SOCKETS));
  chmodSync(join(tmp, SOCKETS), 0o755);
  const running = await run();
  await write("one");
  expect([running.seen.stderr, readdirSync(join(tmp, SOCKETS))]).toEqual([
    expect.stringContaining("only you can use"),
    [],
  ]);
  expect(await why(`${NOTES}/a`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("only you can use"),
  });
});

test("a loopback port serves the record, and outlives questions that are malformed or too long", async () => {
  const { run, write, why } = await scene();
  const running = await run("--why-address=127.0.0.1:0", "--log-level=debug");
  const portOf = (what: string) =>
    new RegExp(`"Serving ${what}.*"127\\.0\\.0\\.1:(\\d+)"`).exec(running.seen.stderr)[1];
  await write("one");
  await eventually(() => running.seen.stderr.includes('"Reconciled"'));
  for (const question of ["GET / HTTP/1.1\r\n\r\n", "null\n", '{"resource":1}\n', "x".repeat(100_000)]) {
    const socket = connect(Number(portOf("the record")), "127.0.0.1").on("error", () => {});
    await once(socket, "connect");
    socket.resume().write(question);
    await new Promise((closed) => socket.on("close", closed));
    expect(socket.bytesRead).toBe(0);
  }
  expect((await why(`${NOTES}/a`)).stderr).toMatch(/^error: No operator for \S+ answered/);
  expect((await why(`${NOTES}/a`, "--address", `:${portOf("the record")}`)).stdout).toContain(
    '+ data.text: "one"',
  );
  expect((await why(`${NOTES}/a`, "--address", `:${portOf("metrics")}`)).stderr).toContain(
    "not an operator's --why-address",
  );
});

test.for([
  ["why", "nameless"],
  ["why", "a/b", "--last", "0"],
  ["why", "a/b", "-o", "xml"],
  ["why", "a/b", "--address", "nowhere"],
  ["plan", ".", "--context", ""],
  ["run", ".", "--why-address", ":8081"],
  ["run", ".", "--metrics-address", "8080"],
  ["run", ".", "--audit-log", ""],
])("%j is a wrong call", async (args) => {
  expect(await setpoint(args, { cwd: folderWith() }).ended).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error: [^\n]+\n$/),
  });
});
