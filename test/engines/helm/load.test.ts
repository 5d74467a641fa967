import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { engineOperator } from "setpoint/engines";
import { describe, expect, test } from "vitest";
import { openChart } from "../../../src/engines/helm/chart/chart.ts";
import { needsOf } from "../../../src/engines/helm/chart/needs.ts";
import { scaffoldHelm } from "../../../src/engines/helm/scaffold.ts";
import { HELMS, helmPath } from "../../../src/engines/programs/fixtures/helm.ts";
import { folders } from "./fixtures/helm.ts";

const folder = folders();
const CHART = "apiVersion: v2\nname: c\nversion: 1.0.0\n";
const WATCH = "- group: example.com\n  version: v1\n  kind: Web\n  chart: c\n";
const load = (files) => engineOperator(folder({ "watches.yaml": WATCH, "c/Chart.yaml": CHART, ...files }));
const specOf = async (files) =>
  (await load(files)).controllers[0].kind.definition.crd().spec.versions[0].schema.openAPIV3Schema.properties
    .spec;
const needs = async (template: string, files = {}) =>
  needsOf(await openChart(folder({ "Chart.yaml": CHART, "templates/a.yaml": template, ...files })), {
    findKind: () => undefined,
  });
const namesOf = (kinds) => kinds.map(({ apiVersion, plural }) => `${apiVersion} ${plural}`).sort();

test.each([
  [{ "watches.yaml": `${WATCH}  blacklist: []` }, "watches.yaml:5: [0].blacklist is not supported"],
  [{ "watches.yaml": `${WATCH}  overrideValues: { a: [1] }` }, "overrideValues.a must be text"],
  [
    { "watches.yaml": WATCH.replace("chart: c", "chart: d") },
    "watches.yaml:4: [0].chart names d, which does not exist",
  ],
  [{ "setpoint.yaml": "helm: { wait: true }" }, "helm.wait is not supported"],
  [{ "c/Chart.yaml": `${CHART}type: library` }, "a library chart cannot be installed"],
  [{ "c/Chart.yaml": `${CHART}dependencies: [{ name: db }]` }, "lacks its dependency db"],
  [{ "c/values.yaml": "a: 1\n b: 2" }, "values.yaml:"],
  [{ "c/values.schema.json": "{" }, "values.schema.json that is not JSON"],
])("%j is refused", async (files, message) => {
  await expect(load(files)).rejects.toThrow(message);
});

describe("the schema", () => {
  test("is that of values.schema.json, with nothing required or defaulted, for the chart has its own defaults", async () => {
    const size = { type: "integer", minimum: 1, default: 2, description: "How many" };
    const schema = { type: "object", required: ["size"], properties: { size } };
    const spec = await specOf({
      "c/values.schema.json": JSON.stringify(schema),
      "c/values.yaml": "size: 3\nother: a",
    });
    expect(spec.required).toBeUndefined();
    expect(spec.properties).toEqual({
      size: { type: "integer", minimum: 1, description: "How many", nullable: true },
    });
  });

  test("otherwise follows the values' shapes, and keeps what they do not show", async () => {
    const { properties } = await specOf({
      "c/values.yaml":
        "size: 1\ncount: 1\nratio: 1\nname: a\nlive: true\nlist: [1]\nnone:\nimage: { tag: 1.2 }",
    });
    const types = Object.entries(properties).map(([key, { type = "any" }]) => `${key} ${type}`);
    expect(types.join()).toBe(
      "size any,count integer,ratio number,name string,live boolean,list array,none any,image object",
    );
    expect(properties.image["x-kubernetes-preserve-unknown-fields"]).toBe(true);
  });
});

describe("what a chart needs", () => {
  test.each([
    [
      "a branch that the defaults do not take",
      "{{ if .Values.no }}\napiVersion: batch/v1\nkind: Job\n{{ end }}",
      ["batch/v1 jobs"],
    ],
    [
      "a kind from a value, but not one that is only referred to",
      'apiVersion: apps/v1\nkind: {{ if eq .Values.mode "set" }}StatefulSet{{ else }}{{ .Values.kind }}{{ end }}\nspec:\n  ref:\n    apiVersion: v1\n    kind: Node',
      ["apps/v1 daemonsets", "apps/v1 statefulsets"],
    ],
    [
      "a version from a helper",
      '{{ define "v" }}{{ if .old }}policy/v1beta1{{ else }}policy/v1{{ end }}{{ end }}\n---\napiVersion: {{ include "v" . }}\nkind: PodDisruptionBudget',
      ["policy/v1 poddisruptionbudgets"],
    ],
    [
      "someone else's kind",
      "apiVersion: monitoring.coreos.com/v1\r\nkind: ServiceMonitor\r\n",
      ["monitoring.coreos.com/v1 servicemonitors"],
    ],
    [
      "the items of a List",
      "apiVersion: v1\nkind: List\nitems:\n  - apiVersion: v1\n    kind: Service\n    metadata: {}",
      ["v1 services"],
    ],
    [
      "no test and no comment",
      "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    helm.sh/hook: test\n---\n{{/*\napiVersion: v1\nkind: Node\n*/}}",
      [],
    ],
    [
      "a hook that is also a test",
      "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    helm.sh/hook: pre-install,test",
      ["v1 pods"],
    ],
  ])("%s", async (_, template, kinds) => {
    expect(namesOf((await needs(template, { "values.yaml": "kind: DaemonSet" })).kinds)).toEqual(kinds);
  });

  test("what its roles grant, but no wildcard, and what it looks up", async () => {
    const { grants, uses } = await needs(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
rules:
  {{- if lookup "v1" "ConfigMap" .Release.Namespace "a" }}
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  {{- end }}
  - { apiGroups: ["*"], resources: ["*"], verbs: ["*"] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
roleRef:
  kind: ClusterRole
  name: view
`);
    expect(grants).toMatchObject([
      { kind: { plural: "pods" }, subresource: "log", verbs: ["get"] },
      { kind: { plural: "clusterroles" }, verbs: ["bind"], names: ["view"] },
    ]);
    expect(uses).toMatchObject([{ kind: { plural: "configmaps" }, verbs: ["get", "list"] }]);
  });
});

test.each(HELMS)("the chart that Helm %i creates becomes a project, from its archive", async (major) => {
  const [helm, cwd] = [await helmPath(major), folder()];
  for (const verb of ["create", "package"]) execFileSync(helm, [verb, "web"], { cwd, env: { HOME: cwd } });
  const options = { name: "shop", group: "example.com", version: "v1", kind: "Web" };
  const files = await scaffoldHelm({ ...options, chart: join(cwd, "web-0.1.0.tgz") });
  const { name, controllers, image } = await engineOperator(folder(files));
  expect({ name, files: image.files }).toEqual({
    name: "shop",
    files: expect.arrayContaining(["helm-charts/web"]),
  });
  expect(
    controllers[0].owns
      .map(({ kind }) => kind)
      .sort()
      .join(),
  ).toBe("Deployment,HTTPRoute,HorizontalPodAutoscaler,Ingress,Service,ServiceAccount");
  await expect(scaffoldHelm({ ...options, chart: "oci://example.com/web" })).rejects.toThrow("helm pull");
});
