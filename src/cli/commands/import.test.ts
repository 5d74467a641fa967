import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeYaml } from "../../wire/yaml.ts";
import { folderWith, MAIN, setpoint, write } from "../fixtures/cli.ts";
import { contentsOf, crd } from "../import/fixtures/project.ts";
import { applyPlan, generatedIn } from "../import/folder.ts";
import { planImport } from "../import/plan.ts";

const WIDGETS = "example.com_widgets_v1.ts";
const yaml = (...crds) => writeYaml(crds);
const run = (cwd, ...args) => setpoint(["import", ...args, "--out", "kinds"], { cwd }).ended;
const kindsIn = (cwd) => contentsOf(join(cwd, "kinds"));

test("a file, a list in UTF-16, a folder with other things in it and standard input give the same kinds", async () => {
  const crds = [crd(), crd({ kind: "Bolt" })];
  const patch = { ...crd(), spec: { conversion: { strategy: "Webhook" } } };
  const cwd = folderWith({
    "all.yaml": yaml({ apiVersion: "v1", kind: "Namespace" }, ...crds),
    "chart/crds/a.YML": yaml(crds[0]),
    "chart/crds/copy.yaml": yaml(crds[0]),
    "chart/b.json": JSON.stringify(crds[1]),
    "chart/patch.yaml": yaml(patch),
    "chart/kustomizeconfig.yaml": "namespace:\n- kind: CustomResourceDefinition\n",
    "chart/templates/pod.yaml": "{{- if .Values.a }}\n: : [",
    "chart/.git/old.yaml": yaml(crd({ kind: "Old" })),
  });
  const list = yaml({ apiVersion: "v1", kind: "List", items: crds }).replaceAll("\n", "\r\n");
  writeFileSync(join(cwd, "list.yaml"), `\uFEFF${list}`, "utf16le");
  expect(await run(cwd, "all.yaml")).toEqual({
    code: 0,
    stdout: `kinds/example.com_bolts_v1.ts: Bolt, BoltV1\nkinds/${WIDGETS}: Widget, WidgetV1\nkinds/index.ts\n`,
    stderr: "",
  });
  for (const [at, source] of [["list.yaml"], ["chart"], ["-"], ["-f", "-"]].entries()) {
    spawnSync(process.execPath, [MAIN, "import", ...source, "--out", `deep/${at}`], {
      cwd,
      input: yaml(...crds),
    });
    expect(contentsOf(join(cwd, `deep/${at}`))).toEqual(kindsIn(cwd));
  }
});

test("a later import keeps other kinds, drops versions that have gone, and says which names changed", async () => {
  const cwd = folderWith({
    "first.yaml": yaml(crd(), crd({ kind: "Bolt" })),
    "second.yaml": yaml(crd({ versions: ["v2"] }), crd({ kind: "Bolt", group: "acme.io" })),
    "kinds/mine.ts": "export {};",
  });
  await run(cwd, "first.yaml");
  write(cwd, { "kinds/copy.ts": kindsIn(cwd)[WIDGETS] });
  const { stderr } = await run(cwd, "second.yaml");
  expect(stderr.split("\n")).toEqual([
    `Removed kinds/${WIDGETS}: its version is no longer served.`,
    "Bolt (bolts.example.com) is now called ExampleBolt.",
    "Widget now means v2, not v1.",
    "",
  ]);
  expect(Object.keys(kindsIn(cwd))).toEqual([
    "acme.io_bolts_v1.ts",
    "copy.ts",
    "example.com_bolts_v1.ts",
    "example.com_widgets_v2.ts",
    "index.ts",
    "mine.ts",
  ]);
  expect(kindsIn(cwd)["index.ts"]).toContain(
    '{ Bolt as ExampleBolt, Bolt as ExampleBoltV1 } from "./example.com_bolts_v1.js"',
  );

  const written = () => statSync(join(cwd, "kinds/index.ts")).mtimeMs;
  const before = written();
  expect([(await run(cwd, "second.yaml")).stderr, written()]).toEqual(["", before]);
});

test.each(["index.ts", WIDGETS])("a %s that someone wrote, or a link, is never overwritten", async (name) => {
  const cwd = folderWith({ "a.yaml": yaml(crd({ kind: "Bolt" }), crd()), [`kinds/${name}`]: "mine" });
  expect(await run(cwd, "a.yaml")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${name} was not generated`),
  });
  expect(kindsIn(cwd)).toEqual({ [name]: "mine" });

  const linked = folderWith({ "a.yaml": yaml(crd()), "kinds/keep": "" });
  symlinkSync("../nowhere", join(linked, "kinds", name));
  expect([(await run(linked, "a.yaml")).code, existsSync(join(linked, "nowhere"))]).toEqual([1, false]);
});

test("a failure while files are being replaced puts the old ones back", () => {
  const folder = join(folderWith(), "kinds");
  const planOf = (...crds) =>
    planImport(
      crds.map((each) => ({ crd: each, source: "a" })),
      generatedIn(folder),
    );
  expect(() => applyPlan(folder, { ...planOf(crd()), remove: ["absent.ts"] }, new Map())).toThrow(
    "Cannot write",
  );
  expect(existsSync(folder)).toBe(false);
  applyPlan(folder, planOf(crd()), new Map());
  const before = contentsOf(folder);
  const plan = planOf(crd({ versions: ["v2"] }));
  expect(() =>
    applyPlan(folder, { ...plan, remove: [...plan.remove, "absent.ts"] }, generatedIn(folder)),
  ).toThrow("Cannot write");
  expect(contentsOf(folder)).toEqual(before);
});

test.each([
  [["good.yaml", "absent.yaml"], 1, "absent.yaml does not exist"],
  [["good.yaml", "broken"], 1, "broken/a.yaml:"],
  [["good.yaml", "pod.yaml"], 1, "pod.yaml holds no CustomResourceDefinition"],
  [["good.yaml", "other.yaml"], 1, "good.yaml and other.yaml hold different CRDs named widgets.example.com"],
  [[], 2, "Nothing to import"],
  [["good.yaml", "--context", "a"], 2, "add --from-cluster"],
  [["--from-cluster"], 2, "or --all"],
  [["--from-cluster", "--all", "example.com"], 2, "or --all"],
  [["--from-cluster", "../a"], 2, "is not a CRD's name or a group"],
])("%j is refused in one line, and nothing is made", async (args, code, message) => {
  const cwd = folderWith({
    "good.yaml": yaml(crd()),
    "other.yaml": yaml(crd({ versions: ["v2"] })),
    "pod.yaml": "apiVersion: v1\nkind: Pod\n",
    "broken/a.yaml": `${yaml(crd())}\n  : [`,
  });
  const result = await run(cwd, ...args);
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(result.stderr).toContain(message);
  expect(readdirSync(cwd)).not.toContain("kinds");
});

test("--out cannot be a file", async () => {
  const cwd = folderWith({ "a.yaml": yaml(crd()), kinds: "mine" });
  expect((await run(cwd, "a.yaml")).stderr).toContain("kinds is a file");
  expect(readFileSync(join(cwd, "kinds"), "utf8")).toBe("mine");
});
