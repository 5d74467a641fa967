import { join } from "node:path";
import { engineOperator } from "setpoint/engines";
import { expect, onTestFinished, test, vi } from "vitest";
import { folderWith, write } from "../../../src/cli/fixtures/cli.ts";
import { digestOfFiles, locate } from "../../../src/engines/ansible/content.ts";
import { readWatch } from "../../../src/engines/ansible/watch.ts";
import { sourceOf } from "../../../src/engines/files/index.ts";

const NAMES = { group: "example.com", version: "v1", kind: "Cache" };
const load = (watch: object, files = {}) =>
  engineOperator(folderWith({ "watches.yaml": JSON.stringify([{ ...NAMES, ...watch }]), ...files }));
const read = (watch: object, env = {}) => readWatch(sourceOf({ ...NAMES, ...watch }, "watches.yaml"), env);

test.each([
  [{ role: "a", managestatus: false }, "managestatus is not supported: write manageStatus"],
  [{ role: "a", playbook: "b" }, "has both a role and a playbook"],
  [{ role: "" }, "has an empty role or playbook"],
  [{ role: "a", reconcilePeriod: "soon" }, "reconcilePeriod"],
  [{ role: "a", finalizer: { name: "a.io/b" } }, "give it a role, a playbook or vars"],
  [{ role: "a", finalizer: { name: "a b", role: "c" } }, "must be a name such as"],
  [{ role: "a", finalizer: { name: "a.io/b", roles: "c" } }, "finalizer.roles is not supported"],
  [{ role: "a", group: "", kind: "Secret" }, 'add "manageStatus: false"'],
])("the watch %j is refused", async (watch, words) => {
  await expect(load(watch)).rejects.toThrow(words);
});

test("a finalizer has the watch's play unless it names one, and its vars come last", () => {
  const watch = { role: "a", vars: { x: 1, y: 1 } };
  const finalizer = { name: "a.io/b", vars: { y: 2 } };
  const vars = { x: 1, y: 2 };
  expect(read({ ...watch, finalizer }).finalizer?.play).toEqual({ type: "role", name: "a", vars });
  expect(read({ ...watch, finalizer: { ...finalizer, playbook: "p" } }).finalizer?.play).toEqual({
    type: "playbook",
    name: "p",
    vars,
  });
});

test("a watch takes environment variables that are set", () => {
  const braced = ["$", "{A}"].join("");
  expect(
    read({ playbook: `${braced}/p.yml`, vars: { a: ["$A", "$B", "$constructor"] } }, { A: "x" }).play,
  ).toEqual({
    type: "playbook",
    name: "x/p.yml",
    vars: { a: ["x", "$B", "$constructor"] },
  });
});

test("the watch says which of the owned kinds are watched, and all may be written", async () => {
  const files = { "setpoint.yaml": "owns: [ConfigMap, Secret, ClusterRole]\nreads: [Pod]\n" };
  const controllerOf = async (watch: object) => (await load({ role: "a", ...watch }, files)).controllers[0];
  const watched = async (watch: object) => (await controllerOf(watch))?.owns.map(({ kind }) => kind);
  expect(await watched({})).toEqual(["ConfigMap", "Secret"]);
  expect(await watched({ blacklist: [{ version: "v1", kind: "Secret" }] })).toEqual(["ConfigMap"]);
  expect(await watched({ watchClusterScopedResources: true })).toContain("ClusterRole");
  expect(await watched({ watchDependentResources: false })).toEqual([]);
  const permissions = (await controllerOf({ watchDependentResources: false }))?.permissions ?? [];
  const creatable = permissions.filter(({ verbs }) => verbs.includes("create"));
  expect(creatable).toMatchObject([
    { kind: { kind: "ConfigMap" } },
    { kind: { kind: "Secret" } },
    { kind: { kind: "ClusterRole" } },
  ]);
});

test("the image gets what a run may read, and nothing else of the project", async () => {
  const files = {
    "site/main.yml": "",
    "roles/a/tasks/main.yml": "",
    "ansible.cfg": "",
    "molecule/a.yml": "",
    ".env": "",
  };
  const { image } = await load({ playbook: "site/main.yml" }, files);
  expect(image).toMatchObject({
    files: ["watches.yaml", "ansible.cfg", "roles", "site"],
    needs: ["ansible-playbook"],
  });
});

test("a role is found by its name, its path, its path in Operator SDK's image, or its collection", () => {
  const folder = folderWith({ "roles/a/tasks/main.yml": "", "more/b/tasks/main.yml": "" });
  const find = (name: string, env = {}) =>
    locate({ type: "role", name, vars: {} }, folder, { HOME: folder, ...env });
  for (const name of ["a", "roles/a", "/opt/ansible/roles/a"])
    expect(find(name)).toBe(join(folder, "roles/a"));
  expect(find("b", { ANSIBLE_ROLES_PATH: join(folder, "more") })).toBe(join(folder, "more/b"));
  expect(find("acme.tools.b")).toBe("acme.tools.b");
  expect(() => find("b")).toThrow("There is no role b");
});

test("an operator does not start without its plays, or without Ansible", async () => {
  vi.stubEnv("SETPOINT_ANSIBLE_PLAYBOOK", "/no/such/program");
  onTestFinished(() => void vi.unstubAllEnvs());
  const checkOf = async (files = {}) => (await load({ playbook: "p.yml" }, files)).controllers[0]?.check;
  expect(await checkOf()).toThrow("There is no playbook p.yml");
  expect(await checkOf({ "p.yml": "" })).toThrow("SETPOINT_ANSIBLE_PLAYBOOK is /no/such/program");
});

test("the project's digest follows its files, and not its place", async () => {
  const files = { "roles/a/tasks/main.yml": "one" };
  const [here, there] = [folderWith(files), folderWith(files)];
  const digest = (folder: string) => digestOfFiles([join(folder, "roles")], folder);
  expect(await digest(here)).toBe(await digest(there));
  write(there, { "roles/a/tasks/main.yml": "two" });
  expect(await digest(here)).not.toBe(await digest(there));
});
