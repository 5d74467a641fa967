// Plans rendered by the real helm, with no cluster.
import { join } from "node:path";
import { expect, test } from "vitest";
import { openProject, readSource } from "../../../src/engines/files/index.ts";
import { readPackage } from "../../../src/engines/kudo/package/package.ts";
import { tasksOf } from "../../../src/engines/kudo/plans/run.ts";
import { renderPlan } from "../../../src/engines/kudo/render/plan.ts";
import { entriesOf } from "../../../src/engines/kudo/tasks/pipe.ts";
import { valuesOf } from "../../../src/engines/kudo/wanted.ts";
import { helmPath } from "../../../src/engines/programs/fixtures/helm.ts";
import { Programs } from "../../../src/engines/programs/programs.ts";
import { renderTemplates } from "../../../src/engines/programs/templates.ts";
import { folders, serial, task } from "./fixtures/packages.ts";

const folderWith = folders();
const helm = await helmPath();
const programs = new Programs({ concurrency: 2 });
const HEAD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n";

async function rendered(template, X, { type = "string", first = task("app"), other = "", ...settings } = {}) {
  const folder = folderWith({
    "operator.yaml": { name: "a", operatorVersion: 1, tasks: [first], plans: { deploy: serial("app") } },
    "params.yaml": { parameters: [{ name: "X", type, required: false }] },
    "templates/app.yaml": template,
    "templates/other.yaml": other,
  });
  const file = join(folder, "operator.yaml");
  const pack = readPackage(readSource(file));
  const kinds = ["Pod", "Secret"].map((kind) => openProject(file).findKind({ apiVersion: "v1", kind }));
  const blueprint = { package: pack, kinds, otherNamespaces: [], yamlParameters: [], ...settings };
  const instance = { kind: "A", metadata: { name: "one", namespace: "home" }, spec: { parameters: { X } } };
  await using work = await programs.open();
  const occasion = { blueprint, instance, plan: "deploy", values: valuesOf(pack, instance, {}) };
  const [slot] = tasksOf(await renderPlan(occasion, (rendering) => renderTemplates(work, helm, rendering)));
  return slot.work.objects?.map(({ object }) => object);
}

const AWKWARD = 'a: b # c\n---\n- "d", {{ fail "evaluated" }} \\ \'é\'';

test.concurrent.for([
  ["{{ .Params.X | quote }}", AWKWARD, AWKWARD],
  ["|-{{ .Params.X | nindent 2 }}", AWKWARD, AWKWARD],
  ["{{ .Params.X | b64enc }}", "a\nb", "YQpi"],
  ["{{ .Params.X }}", "a:1,b:2", "a:1,b:2"],
  ['{{ splitList "," .Params.X | toJson }}', "a,b", ["a", "b"]],
  ['{{ eq .Params.X "true" }}', true, true, "boolean"],
  ["{{ .Params.X | quote }}", 1_000_000, "1000000", "integer"],
  ["{{ len .Params.X }}", undefined, 0, "array"],
  ["{{ toYaml .Params.X | nindent 2 }}", { "a, b": [AWKWARD], c: 1 }, { "a, b": [AWKWARD], c: 1 }, "map"],
])("%s takes %j as data", async ([action, value, expected, type]) => {
  expect((await rendered(`${HEAD}spec: ${action as string}`, value, { type }))[0].spec).toEqual(expected);
});

test.concurrent.for([
  ["an object", "spec: {{ .Params.X }}", `x\n---\n${HEAD}`, /X changes the structure of app\.yaml\. Change/],
  ["a field", "spec:\n  a: {{ .Params.X }}", "x\n  hostPID: true", /app\.yaml at spec\./],
  ["an argument", 'spec: { args: ["-p{{ .Params.X }}"] }', 'x", "--other', /at spec\.args\./],
  ["an item", "spec: [{{ .Params.X }}]", "x, --other", /at spec\./],
  ["another kind", "spec: {{ .Params.X }}", "x\nkind: Secret", /at kind\./],
  ["a namespace", "  uid: {{ .Params.X }}", "x\n  namespace: other", /at metadata\./],
  ["a comment", "spec: {{ .Params.X }}", "#password", /at spec\./],
  ["a syntax error", 'spec: "{{ .Params.X }}"', 'a"b', /X breaks the YAML of app\.yaml/],
  ["what cannot be checked", "spec: {{ (mustFromJson .Params.X).a }}", '{"a":1}', /X cannot be checked/],
])("a value that makes %s is refused", async ([, body, value, message]) => {
  const refusal = { reason: "UnsafeValue", message: expect.stringMatching(message) };
  await expect(rendered(HEAD + body, value)).rejects.toMatchObject(refusal);
});

test.concurrent("a parameter that is declared to hold YAML may add fields, but no objects", async () => {
  const render = (value) => rendered(`${HEAD}{{ .Params.X }}`, value, { yamlParameters: ["X"] });
  expect((await render("spec:\n  a: [1]"))[0].spec).toEqual({ a: [1] });
  await expect(render(`spec: 1\n---\n${HEAD}`)).rejects.toMatchObject({ reason: "UnsafeValue" });
  await expect(render("kind: List\nitems: []")).rejects.toMatchObject({ reason: "KindNotDeclared" });
});

test.concurrent("two files may each define a template of one name", async () => {
  const file = (word) => `{{ define "word" }}${word}{{ end }}${HEAD}spec: {{ template "word" }}`;
  const first = task("app", "Apply", "app", { resources: ["app.yaml", "other.yaml"] });
  const objects = await rendered(file("one"), "", { first, other: file("two") });
  expect(objects.map(({ spec }) => spec)).toEqual(["one", "two"]);
});

test.concurrent("a large integer is kept whole, or else refused", async () => {
  const [template, large] = [`${HEAD}spec: {{ .Params.X }}`, 2n ** 60n + 1n];
  expect((await rendered(template, large, { type: "integer" }))[0].spec).toBe(large);
  await expect(rendered(template, [{ a: large }], { type: "array" })).rejects.toThrow(
    /X holds an integer above/,
  );
});

test.concurrent("another namespace needs to be declared", async () => {
  const render = (settings) => rendered(`${HEAD}  namespace: {{ .Params.X }}`, "other", settings);
  await expect(render({})).rejects.toThrow(/app\.yaml renders a Pod in namespace "other": use \.Namespace/);
  expect((await render({ otherNamespaces: ["other"] }))[0].metadata.namespace).toBe("other");
});

test.concurrent.for([
  ["apiVersion: v1\nkind: {{ .Params.X }}\nmetadata: { name: a }", /a Service of v1, which is not declared/],
  ["apiVersion: v1\nkind: Secret\nmetadata: { name: one-a-plans }", /the record of the plans/],
  ["apiVersion: v1\nkind: Pod\nmetadata: { name: ../a }", /name is missing or illegal/],
  ["just words", /no apiVersion or kind/],
  [`${HEAD}spec: {{ (dict).a }}`, /app\.yaml prints a value that is missing, at "spec"/],
  [`${HEAD}spec: [`, /app\.yaml, as rendered:\d+/],
  [`${HEAD}{{ if }}`, /app\.yaml:5: missing value for if/],
])("%j is refused", async ([template, message]) => {
  await expect(rendered(template, "Service")).rejects.toThrow(message);
});

test.concurrent.for([
  ["{ containers: [{}], initContainers: [{}] }", /one init container and no other/],
  ["{ initContainers: [{}] }", /one emptyDir volume/],
  [
    "{ volumes: [{ name: a, emptyDir: {} }], initContainers: [{ volumeMounts: [{ name: a, mountPath: /o }] }] }",
    /above \/out\/a/,
  ],
])("the Pod of a Pipe cannot be %s", async ([spec, message]) => {
  const first = {
    name: "app",
    kind: "Pipe",
    spec: { pod: "app.yaml", pipe: [{ file: "/out/a", kind: "Secret", key: "a" }] },
  };
  await expect(rendered(`spec: ${spec}`, "", { first })).rejects.toThrow(message);
});

test("an envFile reads as it was saved, and its faults show no line", () => {
  const read = (text) =>
    entriesOf({ path: "/env", env: true }, Buffer.from(text)).map((pair) => pair.join(" is "));
  expect(read("\uFEFFA=1\r\n  # note\r\n\r\nB=x=y \r\n")).toEqual(["A is 1", "B is x=y "]);
  expect(() => read("A=1\nhunter2")).toThrow(/^Line 2 of \/env is not NAME=value\.$/);
});
