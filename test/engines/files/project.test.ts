import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { folderWith } from "../../../src/cli/fixtures/cli.ts";
import { openProject, readSource, WATCH_KEYS } from "../../../src/engines/files/index.ts";
import { engineOperator } from "../../../src/engines/index.ts";
import { crdText } from "./fixtures/schemas.ts";

const open = (files) => openProject(join(folderWith({ "watches.yaml": "[]", ...files }), "watches.yaml"));
const WATCH = "- version: v1\n  kind: Web\n";
const watchIn = (text) => open({ "watches.yaml": text }).documents[0].at(0).parse(z.strictObject(WATCH_KEYS));
const group = "example.com";

test.each([
  ["  reconcileperiod: 1m", ":3: [0].reconcileperiod is not supported: write reconcilePeriod."],
  ["  color: red", ":3: [0].color is not supported: remove it, or use one of group, version, kind,"],
  ["  reconcilePeriod: 30", ":3: [0].reconcilePeriod is not a duration"],
  ["  reconcilePeriod: -1m", ":3: [0].reconcilePeriod is not a duration"],
  ["  group: 1.5", ":3: [0].group is 1.5: put it in quotes."],
  ["  selector:\n    app: web", ":4: [0].selector.app is not supported"],
  [
    "  selector:\n    matchLabels:\n      a/b: yes",
    ':5: [0].selector.matchLabels["a/b"] is true: put it in quotes.',
  ],
  [
    "  selector: { matchExpressions: [{ key: a, operator: In }] }",
    ':3: [0].selector is invalid at "a": In needs',
  ],
  [
    "  selector: { matchExpressions: [{ key: a }] }",
    ":3: [0].selector.matchExpressions[0].operator is missing",
  ],
])("a watch with %j is refused at its place", (more, expected) => {
  expect(() => watchIn(WATCH + more)).toThrow(`watches.yaml${expected}`);
});

test("a period is never so long that a timer would fire at once", () => {
  const period = (text) => watchIn(`${WATCH}  reconcilePeriod: ${text}`).reconcilePeriod;
  expect(["1h30m", "0", "0s", "8760h"].map(period)).toEqual([5_400_000, 0, 0, 2 ** 31 - 1]);
});

test("a file reads the same with UTF-16, CRLF, anchors and empty documents", () => {
  const file = join(folderWith(), "a.yaml");
  writeFileSync(file, "\uFEFF---\r\n# none\r\n---\r\na: &a { b: é }\r\nc: { <<: *a }\r\n---\r\n", "utf16le");
  expect(readSource(file).value).toEqual({ a: { b: "é" }, c: { b: "é" } });
  expect(() => readSource(file).at("c").refuse("is wrong")).toThrow("a.yaml:5: c is wrong.");
});

test("setpoint.yaml names built-in kinds, described ones and the project's own", () => {
  const project = open({
    "crds/mice.yaml": crdText(group, { type: "object" }),
    "setpoint.yaml": `kinds: [{ apiVersion: other.io/v2, kind: Zone, plural: zones, namespaced: false }]
owns: [Ingress, Zone, Mouse, { apiVersion: v1, kind: Event }]
reads:
permissions: [{ kind: Pod, subresource: log, verbs: [get] }]
timeout: 5m`,
  });
  expect(project.settings).toMatchObject({
    owns: [
      { plural: "ingresses" },
      { group: "other.io", namespaced: false },
      { plural: "mice" },
      { group: "" },
    ],
    reads: [],
    permissions: [{ kind: { plural: "pods" }, subresource: "log" }],
    timeout: 300_000,
  });
  expect(project.findKind({ apiVersion: "apps/v1", resource: "statefulsets" }).kind).toBe("StatefulSet");
});

test.each([
  ["own: []", "own is not supported"],
  ["owns: [Widget]", 'owns[0] names "Widget", which is not a known kind'],
  ["owns: [Event]", "owns[0] names Event, which is in v1 and events.k8s.io/v1"],
  [
    "owns: [{ apiVersion: v1, kind: Job }]",
    "owns[0] names Job of v1, which is not a known kind (it is known in batch/v1)",
  ],
  ["owns: [{ apiVersion: v1, knd: Pod }]", "owns[0].knd is not supported"],
  ["owns: Pod", 'owns is "Pod": give a list'],
  ["permissions: [{ kind: Pod, verbs: ['*'] }]", "permissions[0].verbs[0] is empty or a wildcard"],
  ["concurrency: 0", "concurrency is 0: give at least 1"],
  ["name: My Operator", "name must be at most 63"],
  ["- a", "the document is a list: give a mapping"],
])("setpoint.yaml with %j is refused", (text, expected) => {
  expect(() => open({ "setpoint.yaml": text }).settings).toThrow(`setpoint.yaml:1: ${expected}`);
});

test("a CRD is made only for a kind that nobody else defines", () => {
  const schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const project = open({ "config/crd/bases/a.yaml": crdText(group, schema) });
  const serve = (group, kind, version = "v1") =>
    project.resource({ group, version, kind }, project.documents[0]);
  expect(serve("", "Secret").definition).toBeUndefined();
  expect(serve(group, "Proxy").definition.crd().metadata.name).toBe("proxies.example.com");
  expect(serve(group, "Mouse").definition.crd().spec.versions).toEqual([
    {
      name: "v1",
      served: true,
      storage: true,
      subresources: { status: {} },
      schema: { openAPIV3Schema: schema },
    },
  ]);
  expect(() => serve(group, "Mouse", "v2")).toThrow("a.yaml does not serve: use v1");
  expect(() => serve("apps", "Deploymnt")).toThrow('cannot be a custom resource: group is "apps"');
});

test("two CRDs of one name are refused, since either could be the stale one", () => {
  const crd = crdText(group, { type: "object" });
  expect(() => open({ "crds/a.yaml": crd, "crds/b.yaml": crd })).toThrow(
    /b\.yaml:3: .* is also in .*a\.yaml/,
  );
});

test.each([
  [{}, "has none of watches.yaml, operator.yaml, hooks.yaml"],
  [{ "watches.yaml": "# nothing yet" }, "watches.yaml holds no operator"],
  [{ "operator.yaml": "apiVersion: apps/v1\nkind: Deployment" }, "operator.yaml holds no operator"],
  [
    { "watches.yaml": `${WATCH}  chrat: a` },
    "[0] has no chart, role or playbook among its keys (version, kind, chrat)",
  ],
  [{ "watches.yaml": `${WATCH}  chart: a\n  role: b` }, "[0] has both a chart and a role"],
  [{ "watches.yaml": `${WATCH}  chart: a\n${WATCH}  role: b` }, ":4: [1] is the second watch of Web"],
  [{ "watches.yaml": `${WATCH}  chart: a`, "setpoint.yaml": "kudo: {}" }, "kudo is for an engine that"],
])("a project of %j is refused", async (files, expected) => {
  await expect(engineOperator(folderWith(files))).rejects.toThrow(expected);
});
