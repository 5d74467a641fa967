import { join, resolve } from "node:path";
import { engineOperator } from "setpoint/engines";
import { expect, test } from "vitest";
import { ROOT, setpoint } from "../../../src/cli/fixtures/cli.ts";

const CORPUS = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus");

test.each([
  [
    "ansible-awx",
    [
      ["AWX", "standard", undefined],
      ["AWXBackup", "standard", "awx.ansible.com/finalizer"],
      ["AWXRestore", "standard", undefined],
      ["AWXMeshIngress", "standard", "awx.ansible.com/awx-mesh-ingress-finalizer"],
    ],
  ],
  [
    "ansible-kiali",
    [
      ["Kiali", "standard", "kiali.io/finalizer"],
      ["Secret", "none", undefined],
      ["Namespace", "none", undefined],
    ],
  ],
])("%s loads, and has manifests", async (name, expected) => {
  const file = join(CORPUS, "watches", name, "watches.yaml");
  const { controllers } = await engineOperator(file);
  expect(controllers.map(({ kind, status, finalizer }) => [kind.kind, status, finalizer])).toEqual(expected);
  const { code, stdout, stderr } = await setpoint(["manifests", file]).ended;
  expect(code, stderr).toBe(0);
  const own = expected.filter(([, status]) => status === "standard");
  expect(stdout.match(/^kind: CustomResourceDefinition$/gm)).toHaveLength(own.length);
});
