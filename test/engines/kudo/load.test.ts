import fc from "fast-check";
import { engineOperator } from "setpoint/engines";
import { expect, test } from "vitest";
import { surveyOf } from "../../../src/engines/kudo/package/templates.ts";
import { scaffoldKudo } from "../../../src/engines/kudo/scaffold.ts";
import { configMap, folders, serial, task } from "./fixtures/packages.ts";

const folderWith = folders();
const OPERATOR = {
  name: "my-app",
  operatorVersion: "1.0.0",
  tasks: [task("app")],
  plans: { deploy: serial("app") },
};
const load = (files) =>
  engineOperator(folderWith({ "operator.yaml": OPERATOR, "templates/app.yaml": configMap("a"), ...files }));
const operator = (more) => ({ "operator.yaml": { ...OPERATOR, ...more } });
const tasks = (...more) => operator({ tasks: [task("app"), ...more] });
const params = (...parameters) => ({ "params.yaml": { parameters } });
const template = (text) => ({ "templates/app.yaml": text });
const child = (spec) => tasks({ name: "child", kind: "KudoOperator", spec });
const specOf = ({ controllers }) =>
  controllers[0].kind.definition.crd().spec.versions[0].schema.openAPIV3Schema.properties.spec;

test("parameters become a schema, whether their values are typed or text", async () => {
  const loaded = await load(
    params(
      { name: "NAME", displayName: "The name" },
      { name: "TAG", default: 5.7, required: true },
      { name: "COUNT", type: "integer", default: "3", enum: ["1", 3], immutable: true },
      { name: "TLS", type: "boolean", default: "False" },
      { name: "HOSTS", type: "array", default: "[a, b]" },
      { name: "LABELS", type: "map", required: false },
    ),
  );
  expect(loaded.name).toBe("my-app-operator");
  expect(loaded.controllers[0].kind).toMatchObject({ apiVersion: "kudo.setpoint.dev/v1", kind: "MyApp" });
  expect(specOf(loaded).properties.parameters).toMatchObject({
    required: ["NAME"],
    properties: {
      NAME: { type: "string", description: "The name" },
      TAG: { type: "string", default: "5.7" },
      COUNT: {
        type: "integer",
        default: 3,
        enum: [1, 3],
        "x-kubernetes-validations": [{ rule: "self == oldSelf" }],
      },
      TLS: { type: "boolean", default: false },
      HOSTS: { type: "array", default: ["a", "b"] },
      LABELS: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    },
  });
});

test("the kinds that it may make are those that its templates spell out, in any branch", async () => {
  const text = `{{- if .Name }}
apiVersion: rbac.authorization.k8s.io/v1
kind: "RoleBinding" # note
subjects:
  - name: a
    kind: ServiceAccount
{{- end }}
--- # next
{{/* kind: Node
kind: Node {{ .Params.GONE }} */}}
  {{ if eq "}} .Params.TEXT" .Name }}
  kind: Deployment
  {{ else }}
  kind: DaemonSet
  {{ end }}
  apiVersion: apps/v1
---
apiVersion: v1
kind: Pod{{ .Name }}`;
  const [{ owns, permissions }] = (await load({ ...template(text), "setpoint.yaml": { owns: ["Job"] } }))
    .controllers;
  expect(owns.map(({ kind }) => kind)).toEqual(["RoleBinding", "Deployment", "DaemonSet", "Job", "Secret"]);
  expect(permissions.filter(({ subresource }) => subresource)).toEqual([]);
});

test("a package that Windows saved is the same package", async () => {
  const files = scaffoldKudo({ name: "no", group: "example.com", version: "v1", kind: "WebSite" });
  const saved = Object.entries(files).map(([name, text]) => [
    name,
    Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  ]);
  const [clean, windows] = await Promise.all([load(files), load(Object.fromEntries(saved))]);
  expect(Object.keys(specOf(clean).properties.parameters.properties)).toEqual(["REPLICAS", "MESSAGE"]);
  expect(specOf(windows)).toEqual(specOf(clean));
  expect(windows.controllers[0].owns.map(({ kind }) => kind)).toEqual(["ConfigMap", "Deployment", "Secret"]);
});

test("a package of a repository is found through setpoint.yaml, and goes into the image", async () => {
  const loaded = await load({
    ...child({ package: "store", operatorVersion: "1.0.0" }),
    "setpoint.yaml": { kudo: { packages: { store: "vendor/store" } } },
    "vendor/store/operator.yaml": { ...OPERATOR, name: "store" },
    "vendor/store/params.yaml": "",
    "vendor/store/templates/app.yaml": configMap("b"),
  });
  expect(loaded.controllers.map(({ name }) => name)).toEqual(["myapp", "store"]);
  expect(loaded.image.files).toContain("vendor/store/templates/app.yaml");
});

test.each([
  [/operator\.yaml:\d+: namespaceManifest is not supported/, operator({ namespaceManifest: "ns.yaml" })],
  [/tasks\[1\]\.kind .*Apply/, tasks({ name: "a", kind: "Exec" })],
  [/tasks\[1\]\.spec\.wait is not supported/, tasks(task("b", "Apply", "app", { wait: true }))],
  [/second task called app/, tasks(task("app"))],
  [/names "gone\.yaml", which is not in/, tasks(task("gone"))],
  [/names "\.\.\/operator\.yaml", which is not in/, tasks(task("b", "Apply", "../operator"))],
  [/names ON, which is not in params\.yaml/, tasks(task("b", "Toggle", "app", { parameter: "ON" }))],
  [/steps\[0\]\.tasks names other, which is not a task/, operator({ plans: { deploy: serial("other") } })],
  [/has no deploy plan/, operator({ plans: { backup: serial("app") } })],
  [/params\.yaml:\d+: parameters\[0\]\.secret is not supported/, params({ name: "A", secret: true })],
  [/trigger names gone, which is not a plan/, params({ name: "A", trigger: "gone" })],
  [/only deletion runs/, params({ name: "A", trigger: "cleanup" })],
  [/second parameter called A/, params({ name: "A" }, { name: "A" })],
  [/default is not an integer/, params({ name: "A", type: "integer", default: "1.5" })],
  [/default is not in the enum/, params({ name: "A", default: "c", enum: ["a"] })],
  [/app\.yaml:2: \.Params\.TYPO is not in params\.yaml/, template("a\n{{ if $.Params.TYPO }}{{ end }}")],
  [/plans\.deploy has no pipe for \.Pipes\.cert/, template("{{ .Pipes.cert | quote }}")],
  [/app\.yaml:2: \.Nmae does not exist: use one of \.Name, /, template("\n{{ .Nmae | quote }}")],
  [/app\.yaml:1: \.Values does not exist/, template("{{ range .Pipes }}{{ $.Values.a }}{{ end }}")],
  [/app\.yaml:1: tpl is not supported/, template("{{ tpl .Name . }}")],
  [
    /app\.yaml:2: CronJob of batch\/v1beta1 is not a known kind/,
    template("apiVersion: batch/v1beta1\nkind: CronJob"),
  ],
  [/names zookeeper, but there is no/, child({ package: "zookeeper" })],
  [/break the circle/, child({ package: "." })],
  [
    /operatorVersion is not that of .*which has 1\.0\.0/,
    {
      ...child({ package: "b", operatorVersion: 2 }),
      "b/operator.yaml": { ...OPERATOR, name: "b" },
      "b/templates/app.yaml": "",
    },
  ],
  [/yamlParameters names A, which is not/, { "setpoint.yaml": { kudo: { yamlParameters: ["A"] } } }],
  [/setpoint\.yaml: reads is not supported/, { "setpoint.yaml": { reads: ["Secret"] } }],
])("it refuses with %s", async (message, files) => {
  await expect(load(files)).rejects.toThrow(message);
});

test.each([
  ["{{ with .A }}{{ .B }}{{ $.C }}{{ if .D }}{{ end }}{{ .E }}{{ end }}{{ .F.G }}", "A C F"],
  ["{{- if .A }}{{ .B }}{{ else with .C }}{{ .D }}{{ else if .E }}{{ end -}}{{ .F }}", "A B C F"],
  [
    '{{ define "a" }}{{ .A }}{{ $.B }}{{ end }}{{ $x := .C }}{{ $x.D }}{{ (.E).F }}{{ 1.5 }}{{ ".G" }}',
    "C E",
  ],
  ['{{ $_ := set . "A" 1 }}{{ .A }}', ""],
])("%s takes these from the context: %s", (text, names) => {
  expect(
    surveyOf(text)
      .fields.map(({ name }) => name)
      .join(" "),
  ).toBe(names);
});

test("the survey of any text ends, and names lines that exist", () => {
  const pieces = [
    "{{",
    "}}",
    '"',
    "`",
    "'",
    "\\",
    "/*",
    "*/",
    "\n",
    "---",
    " ",
    ".Params.A",
    "kind: A",
    "tpl",
  ];
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { size: "medium" }), (parts) => {
    const lines = parts.join("").split("\n");
    const { parameters, kinds } = surveyOf(parts.join(""));
    for (const { line } of parameters) expect(lines[line - 1]).toContain("{{");
    for (const { line } of kinds) expect(lines[line - 1]).toContain("kind: A");
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
