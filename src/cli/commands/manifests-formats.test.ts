import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readYaml } from "../../wire/yaml.ts";
import { folderWith, noteOperator, setpoint, write } from "../fixtures/cli.ts";
import { UsageError } from "../terminal.ts";
import { formatOf } from "./manifests-formats.ts";

const FACTS = {
  type: "module",
  version: "3.0.0",
  description: "Keeps notes.",
  author: "Ada <ada@example.com> (https://example.com)",
};
const SAMPLE = "apiVersion: example.com/v1\r\nkind: Note\r\nmetadata: {name: a}\r\nspec: {text: hi}\r\n";

function project(files = {}) {
  const cwd = folderWith({
    "operator.ts": noteOperator("example.com"),
    "package.json": JSON.stringify(FACTS),
    ...files,
  });
  return {
    cwd,
    run: (...args: string[]) => setpoint(["manifests", ".", ...args], { cwd }).ended,
    read: (path: string) => readYaml(readFileSync(join(cwd, path)), path)[0],
  };
}

test("a chart takes its version from the flag, the image's tag or package.json, and an edit is never lost", async () => {
  const { cwd, run, read } = project();
  for (const [args, version] of [
    [["--image", "notes:edge"], "3.0.0"],
    [["--image", "notes:v2.0.0"], "2.0.0"],
    [["--image", "notes:v2.0.0", "--version", "1.0.0-rc.1"], "1.0.0-rc.1"],
  ] as const) {
    expect(await run("--format", "helm", ...args)).toMatchObject({ code: 0, stdout: "charts/notes\n" });
    expect(read("charts/notes/Chart.yaml")).toMatchObject({ version, description: "Keeps notes." });
  }
  write(cwd, { "charts/notes/values.yaml": "replicas: 9\n" });
  expect(await run("--format", "helm", "--image", "notes:4.0.0")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^error: charts\/notes\/values.yaml was edited .*\n$/),
  });
  expect([read("charts/notes/values.yaml"), read("charts/notes/Chart.yaml").version]).toEqual([
    { replicas: 9 },
    "1.0.0-rc.1",
  ]);
});

test("a bundle shows the project's samples, icon and author", async () => {
  const { run, read } = project({ "samples/a.yaml": `\uFEFF${SAMPLE}`, "icon.svg": "<svg/>" });
  const { code, stdout } = await run("--format", "bundle", "--out", "b", "--replaces", "2.0.0");
  expect([code, stdout]).toEqual([0, "b\n"]);
  const { metadata, spec } = read("b/manifests/notes.clusterserviceversion.yaml");
  expect(JSON.parse(metadata.annotations["alm-examples"])).toMatchObject([{ spec: { text: "hi" } }]);
  expect(spec).toMatchObject({
    replaces: "notes.v2.0.0",
    icon: [{ base64data: btoa("<svg/>"), mediatype: "image/svg+xml" }],
    maintainers: [{ name: "Ada", email: "ada@example.com" }],
  });
});

test.each([
  [{ "samples/a.yaml": "a: [" }, [], "samples/a.yaml"],
  [{}, ["--replaces", "3.0.0"], "cannot replace itself"],
])("a bundle that cannot be made leaves nothing (%#)", async (files, args, message) => {
  const { cwd, run } = project(files);
  const before = readdirSync(cwd);
  const { code, stdout, stderr } = await run("--format", "bundle", "--image", "notes:edge", ...args);
  expect([code, stdout, readdirSync(cwd)]).toEqual([1, "", before]);
  expect(stderr).toMatch(new RegExp(`^error: .*${message}.*\n$`));
});

test("a kustomize base follows --only and --certificates", async () => {
  const webhooks = noteOperator("example.com", { head: 'import { validation } from "setpoint";' }).replace(
    "controllers: [notes]",
    "webhooks: [validation(Note)]",
  );
  const { run, read, cwd } = project({ "operator.ts": webhooks });
  const { stdout } = await run(
    "--format",
    "kustomize",
    "--only",
    "webhooks",
    "--certificates",
    "cert-manager",
  );
  expect([stdout, read("kustomize/kustomization.yaml").resources]).toEqual([
    "kustomize\n",
    ["webhooks.yaml"],
  ]);
  expect(readFileSync(join(cwd, "kustomize/webhooks.yaml"), "utf8")).toContain("kind: Certificate\n");
});

test.each([
  [{ format: "chart" }, "--format"],
  [{ out: "a" }, "--out is for --format kustomize, helm, bundle, not yaml"],
  [{ format: "helm", out: "" }, "--out cannot be"],
  [{ format: "helm", namespace: "a" }, "whoever installs it chooses the namespace"],
  [{ format: "helm", version: "1.2" }, "--version cannot be"],
  [{ format: "bundle", watchNamespace: ["a"] }, "--watch-namespace is for"],
  [{ format: "bundle", skipRange: "^1.2" }, "--skip-range cannot be"],
  [{ format: "bundle", channels: ["a\nRUN b"] }, "--channels cannot be"],
  [{ format: "bundle", channels: [""] }, "--channels cannot be"],
])("%j is a wrong call", (flags, message) => {
  expect(() => formatOf(flags)).toThrow(UsageError);
  expect(() => formatOf(flags)).toThrow(message);
});
