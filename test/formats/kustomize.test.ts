import { dirname } from "node:path";
import { expect, test } from "vitest";
import { start, write } from "../../src/cli/fixtures/cli.ts";
import { kustomizeOf } from "../../src/packaging/formats/kustomize.ts";
import { manifestsOf } from "../../src/packaging/manifests.ts";
import { kubectlPath } from "../../src/testing/index.ts";
import { ENV, hostingIn, notesIn } from "./fixtures/operators.ts";
import { objectsOf, ofKind, sorted, written } from "./fixtures/tools.ts";

const hosting = hostingIn("example.com");
const { notes } = notesIn("example.com");
const built = async (folder) =>
  sorted(await objectsOf(start(await kubectlPath(), ["kustomize", folder]).ended));

test.each([
  [
    "webhooks",
    hosting,
    { scope: ["a"], certificates: "cert-manager", serviceMonitor: true, networkPolicy: true },
  ],
  ["awkward text", notes, { env: ENV }],
  ["some parts", hosting, { only: ["rbac", "crds"] }],
])("kubectl builds a base with %s into the yaml format", async (_, operator, options) => {
  expect(await built(written(kustomizeOf(operator, options)))).toEqual(
    sorted(manifestsOf(operator, options)),
  );
});

test("an overlay's image reaches the container and SETPOINT_IMAGE, and no other variable", async () => {
  const env = { EMPTY: "", OTHER: "example.com/other:1" };
  const overlay = dirname(written(kustomizeOf(hosting, { image: "example.com/hosting:1", env })));
  const images = [{ name: "example.com/hosting", newName: "mirror.test/hosting", newTag: "2" }];
  write(overlay, { "kustomization.yaml": JSON.stringify({ resources: ["out"], images }) });
  expect(ofKind(await built(overlay), "Deployment")).toEqual(
    ofKind(manifestsOf(hosting, { image: "mirror.test/hosting:2", env }), "Deployment"),
  );
});
