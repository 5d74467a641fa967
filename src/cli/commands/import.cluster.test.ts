import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { kind } from "../../schema/kind.ts";
import { testCluster, until, untilGone } from "../../testing/index.ts";
import { readObjects } from "../../wire/yaml.ts";
import { ROOT, setpoint } from "../fixtures/cli.ts";
import { contentsOf, project, typeErrors } from "../import/fixtures/project.ts";

const FILE = join(ROOT, "src/cli/import/fixtures/gadgets.yaml");
const GROUP = "import.example.com";
const cluster = await testCluster();
afterAll(() => cluster.stop());
await cluster.install(...readObjects(readFileSync(FILE), FILE));

const run = (cwd, out, ...args) =>
  setpoint(["import", ...args, "--out", out], { cwd, env: { KUBECONFIG: cluster.kubeconfig } }).ended;

test("a cluster gives the same files as the YAML, by group, by name or with --all", async () => {
  const cwd = project();
  const filesFrom = async (out, ...args) => {
    expect(await run(cwd, out, ...args)).toMatchObject({ code: 0 });
    return contentsOf(join(cwd, out));
  };
  const expected = await filesFrom("file", FILE);
  expect(await filesFrom("group", "--from-cluster", GROUP)).toEqual(expected);
  expect(Object.keys(await filesFrom("name", "--from-cluster", `parts.${GROUP}`))).toEqual([
    `${GROUP}_parts_v1.ts`,
    "index.ts",
  ]);
  const { "index.ts": _index, ...kinds } = expected;
  expect(await filesFrom("all", "--from-cluster", "--all")).toMatchObject(kinds);
  expect(await run(cwd, "none", "--from-cluster", "palettes.import")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`no CRD or group named palettes.import: try palettes.${GROUP}.`),
  });
});

const OPERATOR = `import { controller, operator } from "setpoint";
import { Gadget, Palette, Part } from "./kinds/index.ts";

const gadgets = controller(Gadget, {
  owns: [Part],
  reads: [Palette],
  status: "fields",
  async reconcile({ metadata: { name, namespace = "" }, spec }, ctx) {
    const palette = await ctx.get(Palette, namespace);
    for (let at = 0; at < spec.replicas; at++)
      await ctx.apply(Part, { metadata: { name: name + at }, spec: { colour: palette?.colour ?? "none" } });
    ctx.status({ parts: spec.replicas });
  },
});
export default operator({ name: "gadgets", controllers: [gadgets] });
`;

test("an operator controls, owns and reads imported kinds", async () => {
  const cwd = project({ "operator.ts": OPERATOR });
  await run(cwd, "kinds", FILE);
  expect(typeErrors(cwd)).toBe("");
  const [Gadget, Part, Palette] = ["Gadget", "Part", "Palette"].map((name) =>
    kind({
      apiVersion: `${GROUP}/v1`,
      kind: name,
      plural: `${name.toLowerCase()}s`,
      namespaced: name !== "Palette",
    }),
  );
  const { client, name } = await cluster.namespace();
  setpoint(["run", ".", "--kubeconfig", cluster.kubeconfig, "-n", name], { cwd });

  const created = await client.create(Gadget, {
    metadata: { name: "g" },
    spec: { size: "small", policies: [{}] },
  });
  // What the read types promise.
  expect(created.spec).toMatchObject({ replicas: 1, limits: { cpu: 1 }, policies: [{ action: "Allow" }] });
  await until(client, Gadget, "g", ({ status }) => status?.parts === 1);
  expect(await client.get(Part, "g0")).toMatchObject({
    metadata: { ownerReferences: [{ uid: created.metadata.uid }] },
    spec: { colour: "none", finish: "matt" },
  });
  await client.create(Palette, { metadata: { name } });
  onTestFinished(() => client.delete(Palette, name));
  await until(client, Part, "g0", ({ spec }) => spec.colour === "grey");
  await client.patch(Gadget, "g", { spec: { replicas: 0 } });
  await untilGone(client, Part, "g0");
});
