import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../../cli/fixtures/cli.ts";
import { readObjects } from "../../wire/yaml.ts";
import { auditObjects } from "../findings.ts";
import { bundleFiles, MANIFESTS } from "../fixtures/files.ts";
import { bundleTarget } from "./bundle.ts";
import { manifestsTarget } from "./manifests.ts";

const places = (target) => auditObjects(target.objects, target).map(({ rule, line }) => `${rule}:${line}`);
const manifests = (files) => manifestsTarget(folderWith(files), {});

test("a bundle's findings point into its CSV, and count the promotion", () => {
  const folder = folderWith(bundleFiles(".", "1.0.0", "secrets"));
  const target = bundleTarget(folder, {});
  expect(places(target)).toEqual([
    "secrets-cluster-wide:21",
    "webhook-lockout:34",
    "pod-security-restricted:31",
    "unpinned-image:32",
  ]);
  expect(auditObjects(target.objects, target)[0]).toMatchObject({
    file: join(folder, "manifests/csv.yaml"),
    message: expect.stringContaining("watching all namespaces promotes its permissions"),
  });
  expect(places(bundleTarget(folder, { watched: ["a", "b"] }))).toEqual([
    "pod-security-restricted:31",
    "unpinned-image:32",
  ]);
});

test("a bundle that can watch only other namespaces is audited too", () => {
  const folder = folderWith(bundleFiles(".", "1.0.0", "secrets", "SingleNamespace"));
  expect(bundleTarget(folder, {}).notes).toEqual([
    "Auditing web.v1.0.0 as installed in web, watching tenant.",
  ]);
});

test("lines are right in YAML however it was saved, in a JSON list and in a stream of JSON", async () => {
  const windows = `\uFEFF${MANIFESTS.replaceAll("\n", " \r\n")}`;
  for (const content of [MANIFESTS, windows, Buffer.from(windows, "utf16le")])
    expect(places(await manifests({ "a/all.yaml": content }))).toEqual([
      "secrets-cluster-wide:8",
      "public-endpoint:20",
    ]);
  const items = readObjects(MANIFESTS, "the fixture");
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, "\t");
  const line = list.split("\n").findIndex((text) => text.includes("NodePort")) + 1;
  expect(places(await manifests({ "all.json": list }))[1]).toBe(`public-endpoint:${line}`);
  const stream = items.map((item) => JSON.stringify(item)).join("\n");
  expect(places(await manifests({ "all.json": stream }))).toEqual([
    "secrets-cluster-wide:1",
    "public-endpoint:3",
  ]);
});

test("a folder's other files are passed over, but nothing that may hide a finding", async () => {
  const others = {
    "values.yaml": "kind: small\n",
    "tsconfig.json": "{ /* a: */ [ }",
    "node_modules/a.yaml": "{",
    "a.txt": "{",
  };
  expect((await manifests({ ...others, "all.yml": MANIFESTS })).objects).toHaveLength(3);
  await expect(manifests(others)).rejects.toThrow("holds no Kubernetes object");
  await expect(manifests({ "a.yaml": MANIFESTS, "b.yaml": "a: [" })).rejects.toThrow("b.yaml:1: ");
  await expect(manifests({ "a.yaml": "kind: ClusterRole\nmetadata: { name: a }" })).rejects.toThrow(
    "has no apiVersion",
  );
  await expect(manifests(bundleFiles("inner", "1.0.0", "secrets"))).rejects.toThrow(
    "csv.yaml is part of a bundle",
  );
});

test("a linked folder is audited, once", async () => {
  const folder = folderWith();
  symlinkSync(folderWith({ "all.yaml": MANIFESTS }), join(folder, "rbac"));
  symlinkSync(folder, join(folder, "again"));
  expect((await manifestsTarget(folder, {})).objects).toHaveLength(3);
});

test("objects in the items of another object are audited, since kubectl applies them", async () => {
  const items = readObjects(MANIFESTS, "the fixture");
  const carrier = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, items });
  expect(places(await manifests({ "a.json": carrier }))).toEqual([
    "secrets-cluster-wide:1",
    "public-endpoint:1",
  ]);
});
