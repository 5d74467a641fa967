import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, test } from "vitest";
import {
  folderWith,
  MAIN,
  noteOperator,
  processesUsing,
  ROOT,
  setpoint,
  start,
} from "../../src/cli/fixtures/cli.ts";
import { ConfigMap } from "../../src/kinds/index.ts";
import { eventually, testCluster } from "../../src/testing/index.ts";
import { freePort } from "../../src/testing/ports.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

const LONG = { timeout: 400_000 };
const verify = (cwd, ...args) =>
  setpoint(["verify", "--kubeconfig", cluster.kubeconfig, ...args], { cwd }).ended;
const note = (group, name, spec) =>
  JSON.stringify({ apiVersion: `${group}/v1`, kind: "Note", metadata: { name }, spec });

/** A black box that polls, and copies each Note into a ConfigMap. */
function blackBox(group, { head = "", where = "{ allNamespaces: true }", owned = true } = {}) {
  const spec = { type: "object", properties: { text: { type: "string" } } };
  return {
    "crd.json": JSON.stringify({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `notes.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind: "Note", plural: "notes" },
        versions: [
          {
            name: "v1",
            served: true,
            storage: true,
            schema: { openAPIV3Schema: { type: "object", properties: { spec } } },
          },
        ],
      },
    }),
    "steps/1.json": note(group, group, { text: "one" }),
    "poll.mjs": `import { connect } from "${pathToFileURL(join(ROOT, "dist/client/index.js")).href}";
      ${head}
      const client = await connect();
      const [Note, Copy] = await Promise.all([client.resolve("notes.${group}"), client.resolve("configmaps")]);
      for (;; await new Promise((resolve) => setTimeout(resolve, 200))) try {
        for (const { apiVersion, kind, metadata: { name, namespace, uid }, spec } of (await client.list(Note, ${where})).items) {
          if ((await client.find(Copy, name, { namespace }))?.data?.text === spec.text) continue;
          const ownerReferences = ${owned} ? [{ apiVersion, kind, name, uid }] : [];
          await client.apply(Copy, { metadata: { name, namespace, ownerReferences }, data: spec });
        }
      } catch {}`,
  };
}
const BOX = [
  "--command",
  `exec '${process.execPath}' poll.mjs`,
  "--manifests",
  "crd.json",
  "--scenario",
  "steps",
];

test("a finding is shrunk, told as a story, and replayed by its command", LONG, async () => {
  const group = "story.verify.example.com";
  // It remembers a Note's earlier text, and uses that in place of "two".
  const cwd = folderWith({
    "operator.ts": noteOperator(group, {
      head: "const first = new Map();",
      data: '{ text: spec.text === "two" ? (first.get(name) ?? spec.text) : (first.set(name, spec.text), spec.text) }',
    }),
    "steps/1-other.json": note(group, "other", { text: "unrelated" }),
    "steps/2-create.json": `\ufeff${note(group, "a", { text: "one" })}\r\n`,
    "steps/3-edit.json": note(group, "a", { text: "two" }),
    "steps/4-more.json": note(group, "more", { text: "unrelated" }),
  });
  const flags = ["--scenario", "steps", "--patience", "3s", "--parallel", "2", "--only", "change:scenario"];
  const { code, stdout } = await verify(cwd, ...flags, "-o", "json", "--junit", "out.xml");
  const { findings, unusedPermissions } = JSON.parse(stdout);
  expect([code, findings.length]).toEqual([1, 1]);
  expect(findings[0]).toMatchObject({
    check: "history",
    steps: ["Apply 2-create.json.", "Apply 3-edit.json."],
    diff: [{ object: "ConfigMap a", fields: [{ path: "data.text", from: "two", to: "one" }] }],
  });
  expect(unusedPermissions.find(({ resource }) => resource === "configmaps").verbs).toContain("delete");
  expect(readFileSync(join(cwd, "out.xml"), "utf8")).toMatch(
    /name="change:scenario".*<failure type="history"/,
  );

  expect(findings[0].replay).toContain("--parallel 2");
  const script = `setpoint() { "$0" "$MAIN" "$@"; }; ${findings[0].replay} --budget 1s`;
  const again = await start("/bin/sh", ["-c", script, process.execPath], { cwd, env: { MAIN } }).ended;
  expect([again.code, again.stdout]).toEqual([
    1,
    expect.stringContaining('data.text: expected "two", found "one"'),
  ]);
});

test("a lone file needs no samples, and a short budget says what it left untried", LONG, async () => {
  const cwd = folderWith({
    "operator.ts": noteOperator("lone.verify.example.com", { head: 'console.error("noise");' }),
  });
  const { code, stdout } = await verify(cwd, "--budget", "1s");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/a stand-in marked.*Left untried: .*\d+ crash.*budget ran out/s),
  ]);
});

test("Ctrl-C ends the operator and removes what the run made, and is no pass", LONG, async () => {
  const group = "stop.verify.example.com";
  const [cwd, tmp] = [folderWith(blackBox(group)), folderWith()];
  const running = setpoint(["verify", "--kubeconfig", cluster.kubeconfig, ...BOX], {
    cwd,
    env: { TMPDIR: tmp },
  });
  const copies = async () =>
    (await cluster.client.list(ConfigMap, { allNamespaces: true, fields: `metadata.name=${group}` })).items;
  await eventually(async () => (await copies()).length > 0, { timeout: "2m" });
  process.kill(-Number(running.child.pid), "SIGINT");
  const { code, stdout, stderr } = await running.ended;
  expect([code, stdout, stderr]).toEqual([
    2,
    "",
    expect.stringContaining("Interrupted: nothing was verified."),
  ]);
  expect([await copies(), processesUsing(tmp), readdirSync(tmp)]).toEqual([[], [], []]);
});

test("a black box that leaks is a finding, unless that is waived with a reason", LONG, async () => {
  const cwd = folderWith(blackBox("leak.verify.example.com", { owned: false }));
  const flags = [...BOX, "--only", "crash", "--patience", "3s"];
  const found = await verify(cwd, ...flags);
  expect([found.code, found.stdout]).toEqual([
    1,
    expect.stringMatching(/^leak: .*ConfigMap leak\S+ should not exist/s),
  ]);
  const waived = await verify(cwd, ...flags, "--waive", "leak=Copies are an archive.");
  expect([waived.code, waived.stdout]).toEqual([
    0,
    expect.stringMatching(/leak: Copies are an archive\..*1 crash/s),
  ]);
});

test("an operator that is tied to a namespace or a port gets its trials one at a time", LONG, async () => {
  const head = `(await import("node:net")).createServer().listen(${await freePort()}, "127.0.0.1");`;
  const tied = folderWith(blackBox("tied.verify.example.com", { where: '{ namespace: "default" }' }));
  const port = folderWith(blackBox("port.verify.example.com", { head }));
  const ends = await Promise.all(
    [tied, port].map((cwd) => verify(cwd, ...BOX, "--only", "crash,delete-child")),
  );
  expect(
    ends.map(({ code, stdout }) => [
      code,
      /one at a time, since (.*)\./.exec(stdout)?.[1],
      /Tried: (.*)/.exec(stdout)?.[1],
    ]),
  ).toEqual([
    [0, "the operator asks for the namespace default", "1 clean, 1 crash, 1 delete-child."],
    [0, "two copies of the operator cannot run at once", "1 clean, 1 crash, 1 delete-child."],
  ]);
  expect(
    await cluster.client.find(ConfigMap, "tied.verify.example.com", { namespace: "default" }),
  ).toBeUndefined();
});

test("an object that is in the cluster already is never overwritten or deleted", LONG, async () => {
  const { name: namespace, client } = await cluster.namespace();
  await client.create(ConfigMap, { metadata: { name: "mine" }, data: { a: "precious" } });
  const clash = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "mine", namespace },
    data: { a: "b" },
  };
  const cwd = folderWith({ ...blackBox("clash.verify.example.com"), "steps/2.json": JSON.stringify(clash) });
  const { code, stderr } = await verify(cwd, ...BOX);
  expect([code, stderr]).toEqual([2, expect.stringContaining("exists already")]);
  expect((await client.get(ConfigMap, "mine")).data).toEqual({ a: "precious" });
});

test.each([
  [
    "will not start",
    { "poll.mjs": 'console.log("no licence"); process.exit(3);' },
    /no licence.*will not start: it ended with exit code 3/s,
  ],
  [
    "is given a bad step",
    { "steps/2.json": note("bad.verify.example.com", "b", { text: 7 }) },
    /rejects 2\.json: .*text/,
  ],
  [
    "is given an unknown kind",
    { "steps/2.json": note("nowhere.example.com", "b", {}) },
    /rejects 2\.json: .*nowhere/,
  ],
])("an operator that %s is exit 2, and never a pass", LONG, async (_, files, cause) => {
  const { code, stdout, stderr } = await verify(
    folderWith({ ...blackBox("bad.verify.example.com"), ...files }),
    ...BOX,
  );
  expect([code, stdout, stderr]).toEqual([2, "", expect.stringMatching(cause)]);
});

test.each([
  [["--command", "true"], /go together/],
  [[...BOX.slice(0, 4), "--scenario", "nowhere"], /Cannot read nowhere/],
  [[...BOX, "--waive", "leak"], /needs a reason/],
  [[...BOX, "--budget", "90"], /--budget cannot be "90": give a duration such as/],
  [[...BOX, "--junit", "no/such.xml"], /Cannot write no\/such\.xml/],
  [["missing.ts"], /does not exist/],
])("%j is a wrong call", async (args, cause) => {
  const { code, stderr } = await verify(folderWith(blackBox("call.verify.example.com")), ...args);
  expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
});
