import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { folderWith } from "../../../src/cli/fixtures/cli.ts";
import { openProject } from "../../../src/engines/files/index.ts";
import { parseDeclaration } from "../../../src/engines/hooks/declaration.ts";
import { scaffoldHooks } from "../../../src/engines/hooks/scaffold.ts";
import { engineOperator } from "../../../src/engines/index.ts";
import { ConfigMap, Pod, Secret } from "../../../src/kinds/index.ts";
import { accessOf } from "../../../src/runtime/access.ts";
import { composite, decorator, Herd, load, projectOf, rule } from "./fixtures/project.ts";

afterEach(() => vi.unstubAllEnvs());

const hook = { webhook: { url: "http://localhost/sync" } };
const hooks = { sync: hook };
const syncing = (webhook, version?) => composite({ hooks: { sync: { version, webhook } } });
const plain = composite({ hooks });

test.for([
  [[composite({ hooks, colour: 1 })], {}, /hooks\.yaml:\d+: spec\.colour is not supported/],
  [
    [composite({ hooks: { ...hooks, preUpdateChild: hook } })],
    {},
    /spec\.hooks\.preUpdateChild is not supported/,
  ],
  [[composite({ hooks: {} })], {}, /spec\.hooks\.sync is missing/],
  [[syncing({ ...hook.webhook, basicAuth: {} })], {}, /webhook\.basicAuth is not supported/],
  [[syncing(hook.webhook, "v3")], {}, /sync\.version .*v1/],
  [[syncing({ url: "file:///sync" })], {}, /url must be an http or https URL/],
  [[syncing({ service: { name: "a", namespace: "b" } })], {}, /has no address/],
  [[syncing({ ...hook.webhook, timeout: "soon" })], {}, /timeout is not a duration/],
  [[composite({ hooks, childResources: [rule(Pod, "Rolling")] })], {}, /method .*RollingInPlace/],
  [
    [composite({ hooks, childResources: [rule(Pod), rule(Pod)] })],
    {},
    /childResources\[1\] names pods again/,
  ],
  [[composite({ hooks, childResources: [{ apiVersion: "v1", resource: "*" }] })], {}, /not a known kind/],
  [
    [decorator({ hooks, resources: [rule(Herd)], attachments: [rule(Pod, "RollingInPlace")] })],
    {},
    /attachments\[0\]\.updateStrategy\.method/,
  ],
  [[plain, plain], {}, /name of an earlier controller/],
  [
    [plain, { ...plain, apiVersion: "metacontroler.k8s.io/v1alpha1" }],
    {},
    /apiVersion .*metacontroller\.k8s\.io/,
  ],
  [[plain], { owns: ["Pod"] }, /"owns" is not for hooks/],
  [[plain], { reads: ["Pod"] }, /"reads" is for a customize hook/],
  [[plain], { hooks: { controllers: { other: {} } } }, /other is not a controller: use herds/],
  [[plain], { hooks: { command: "node hook.mjs" } }, /command must be a list/],
])("a fault in the files is refused by name (%#)", async ([controllers, settings, message], context) => {
  await expect(load(context, controllers, settings)).rejects.toThrow(message);
});

test("a hook's address may be a Service's, and v2 is strict unless it says otherwise", (context) => {
  const syncOf = (controller) => {
    const project = openProject(join(projectOf(context, [controller]), "hooks.yaml"));
    const { url, timeout, strict } = parseDeclaration(project.documents[0], project).hooks.sync;
    return [url.href, timeout, strict];
  };
  const service = { name: "a", namespace: "b", port: 8443, protocol: "https" };
  expect(syncOf(syncing({ service, path: "/x?y=1", timeout: "1m" }, "v2"))).toEqual([
    "https://a.b:8443/x?y=1",
    60_000,
    true,
  ]);
  expect(syncOf(plain)).toEqual(["http://localhost/sync", 10_000, false]);
  expect(syncOf(syncing({ ...hook.webhook, responseUnMarshallMode: "loose" }, "v2"))[2]).toBe(false);
});

test("the RBAC is what the file names, and each controller declares only its own part of it", async (context) => {
  const operator = await load(
    context,
    [
      composite({ hooks, childResources: [rule(Pod, "RollingRecreate")] }),
      { apiVersion: "v1", kind: "Service", metadata: { name: "the-hook" } },
      decorator({
        hooks: { ...hooks, customize: hook },
        resources: [rule(Herd)],
        attachments: [rule(ConfigMap)],
      }),
    ],
    { reads: [Secret.kind] },
  );
  const plurals = (kinds) => kinds.map(({ plural }) => plural);
  expect(operator.controllers.map(({ name, owns, reads }) => [name, plurals(owns), plurals(reads)])).toEqual([
    ["herds", ["pods", "controllerrevisions"], ["pods"]],
    ["trim-herds", ["configmaps"], ["configmaps", "secrets"]],
  ]);
  const may = (verb) =>
    new Set(
      plurals(
        accessOf(operator, "home")
          .filter(({ verbs }) => verbs.includes(verb))
          .map(({ kind }) => kind),
      ),
    );
  expect(may("delete")).toEqual(new Set(["pods", "controllerrevisions", "configmaps", "leases"]));
  expect(may("list")).toEqual(new Set([...may("delete"), "herds", "secrets"]));
});

test("the image gets the files that the command names, and needs its program", async (context) => {
  const imageFor = async (command) =>
    (await load(context, [plain], { hooks: { command } }, { "hook.rb": "" })).image;
  expect(await imageFor(["ruby", "-w", "hook.rb"])).toMatchObject({
    files: ["hooks.yaml", "setpoint.yaml", "crds/all.yaml", "hook.rb"],
    needs: ["ruby"],
  });
  expect((await imageFor(["./hook.rb"])).needs).toEqual([]);
});

test("SETPOINT_HOOKS_URL may have no path", async (context) => {
  vi.stubEnv("SETPOINT_HOOKS_URL", "http://localhost:8000/sync");
  await expect(load(context, [plain])).rejects.toThrow("SETPOINT_HOOKS_URL must be an address with no path");
});

test("the scaffold loads, whatever YAML would make of its names, and its CRD keeps the hook's status", async () => {
  const files = scaffoldHooks({ name: "on", group: "example.com", version: "v1", kind: "No" });
  const { name, controllers } = await engineOperator(folderWith(files));
  const [{ kind }] = controllers;
  expect([name, kind.kind]).toEqual(["on", "No"]);
  const { status } = kind.definition.crd().spec.versions[0].schema.openAPIV3Schema.properties;
  expect(status["x-kubernetes-preserve-unknown-fields"]).toBe(true);
});
