import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { product } from "../../../test/lifecycle/fixtures/bundles.ts";
import { folderWith } from "../../cli/fixtures/cli.ts";
import { SetpointError } from "../../wire/errors.ts";
import { readYaml } from "../../wire/yaml.ts";
import { readBundle } from "./bundle.ts";
import { readBundleFolder } from "./folder.ts";
import { renderBundle } from "./render.ts";

const shop = product();
const clean = shop.files("1.0.0", { webhooks: ["validate", "convert"] });
const read = (changes) => {
  const files = Object.entries({ ...clean, ...changes }).filter(([, content]) => content !== undefined);
  return readBundle(Object.fromEntries(files) as never, "b");
};
const edited = (edit) => shop.files("1.0.0", { webhooks: ["validate"], edit });

test.each([
  ["has no ClusterServiceVersion", { "manifests/csv.yaml": undefined }],
  [
    "in both manifests/again.yaml and manifests/csv.yaml",
    { "manifests/again.yaml": clean["manifests/csv.yaml"] },
  ],
  ["names no package", { "metadata/annotations.yaml": undefined }],
  [`lacks the CRD ${shop.crd}`, { "manifests/others.yaml": undefined }],
  ["b/manifests/x.yaml:1:", { "manifests/x.yaml": "a: [" }],
  ["b/manifests/x.yaml: a bundle may not hold a Pod", { "manifests/x.yaml": "kind: Pod" }],
  [
    "may not hold a Service of serving.knative.dev/v1",
    { "manifests/x.yaml": "{kind: Service, apiVersion: serving.knative.dev/v1, metadata: {name: a}}" },
  ],
  ["no valid metadata.name", { "manifests/x.yaml": "{kind: Service, metadata: {name: ../a}}" }],
  ["dependencies is not a list", { "metadata/dependencies.yaml": "dependencies: [a]" }],
  ['has the version "one"', edited((spec) => (spec.version = "one"))],
  [
    "spec.install.strategy of the ClusterServiceVersion is wrong",
    edited((spec) => (spec.install.strategy = "helm")),
  ],
  ['the Deployment "other"', edited((spec) => (spec.webhookdefinitions[0].deploymentName = "other"))],
  [
    "more than 2000 files",
    Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`manifests/${at}`, ""])),
  ],
])("refuses: %s", (message, changes) => {
  expect(() => read(changes)).toThrow(message);
});

test("what OLM passes over is passed over", () => {
  const bundle = read({
    "manifests/README": "a: [",
    "manifests/.hidden.yaml": "a: [",
    "manifests/notes.yaml": "just: notes",
    "manifests/role.yaml":
      "{kind: ClusterRole, metadata: {name: a, namespace: b, creationTimestamp: null}, status: {}}",
    "metadata/dependencies.yaml": undefined,
    "metadata/properties.yaml":
      "dependencies: [{type: olm.package, value: {packageName: a, version: 1.0.0}}]",
  });
  expect(bundle.warnings).toEqual([expect.stringContaining("README"), expect.stringContaining("notes.yaml")]);
  expect(bundle.properties).toContainEqual({
    type: "olm.package.required",
    value: { packageName: "a", versionRange: "1.0.0" },
  });
  expect(renderBundle(bundle, { namespace: "home" })).toContainEqual({
    origin: "manifest",
    file: "manifests/role.yaml",
    object: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name: "a" } },
  });
});

test("files as Windows saves them read the same", () => {
  const saved = Object.entries(clean).map(([path, text]) => [
    path,
    Buffer.from(`\uFEFF${text.replaceAll("\n", " \r\n")}`, "utf16le"),
  ]);
  expect(read(Object.fromEntries(saved))).toEqual(read({}));
});

test("a link may not lead out of the folder", () => {
  const [folder, outside] = [folderWith(clean), folderWith({ "private.yaml": "kind: Secret" })];
  symlinkSync(join(outside, "private.yaml"), join(folder, "manifests/link.yaml"));
  expect(() => readBundleFolder(folder)).toThrow("is a link out of the bundle");
});

test("whatever a field holds, the bundle renders or is refused in a sentence", () => {
  const places = (value, path = []) =>
    typeof value === "object" && value
      ? Object.keys(value).flatMap((key) => [[...path, key], ...places(value[key], [...path, key])])
      : [];
  const documents = Object.fromEntries(
    Object.entries(clean).map(([file, text]) => [file, readYaml(text, file)[0]]),
  );
  fc.assert(
    fc.property(
      fc.constantFrom(...places(documents)),
      fc.jsonValue({ maxDepth: 2 }),
      (path: string[], value) => {
        const changed = structuredClone(documents);
        path.slice(0, -1).reduce((node: object, key) => node[key], changed)[path.at(-1) as string] = value;
        try {
          const files = Object.entries(changed).map(([file, each]) => [file, JSON.stringify(each)]);
          renderBundle(read(Object.fromEntries(files)), { namespace: "home" });
        } catch (error) {
          expect(error).toBeInstanceOf(SetpointError);
          expect((error as Error).message).toMatch(/^.*\.$/);
        }
      },
    ),
    { seed: 8, numRuns: 400 },
  );
});
