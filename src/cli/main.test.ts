import { expect, test } from "vitest";
import { readObjects } from "../wire/yaml.ts";
import { folderWith, noteOperator, setpoint } from "./fixtures/cli.ts";

const project = (options?) => ({ cwd: folderWith({ "operator.ts": noteOperator("example.com", options) }) });

test("help and the version go to standard output, and no command is a wrong call", async () => {
  const [help, version, none] = await Promise.all(
    [["run", "--help"], ["--version"], []].map((args) => setpoint(args).ended),
  );
  expect(help).toEqual({ code: 0, stdout: expect.stringContaining("--install-crds"), stderr: "" });
  expect(version).toEqual({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/), stderr: "" });
  expect(none).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining("manifests") });
});

test.each([
  [["manifest"], "Did you mean manifests?"],
  [["run"], "setpoint run --help"],
  [["run", ".", "--\u001b[2J"], "--\\u001b[2J"],
  [["run", ".", "-n", ""], '--namespace cannot be ""'],
  [["dev", "--log-level", "loud"], "debug, info, warn, error"],
  [["manifests", ".", "--only", "crd"], "crds, namespace, rbac, deployment"],
  [["manifests", ".", "--image", "a b"], "--image cannot be"],
])("%j is a wrong call, told in one line", async (args, expected) => {
  const { code, stdout, stderr } = await setpoint(args, { cwd: folderWith() }).ended;
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^error: .*\n$/);
  expect(stderr).toContain(expected);
});

test("manifests prints the same objects as YAML and as JSON", async () => {
  const args = ["manifests", ".", "--image", "example.com/notes:1", "-n", "no", "--watch-namespace", "yes"];
  const [yaml, json] = await Promise.all(
    [args, [...args, "-ojson"]].map((each) => setpoint(each, project()).ended),
  );
  const { items } = JSON.parse(json.stdout);
  expect(items.map(({ kind }) => kind).join()).toBe(
    "CustomResourceDefinition,Namespace,ServiceAccount,Role,RoleBinding,Role,RoleBinding,PodDisruptionBudget,Deployment",
  );
  expect(readObjects(Buffer.from(yaml.stdout), "stdout")).toEqual(items);
  expect([yaml.code, yaml.stderr]).toEqual([0, ""]);
});

test("manifests warns of an install that can read every Secret, until it has a scope", async () => {
  const where = project({ options: "reads: [kinds.Secret]," });
  const wide = await setpoint(["manifests", ".", "--only", "rbac"], where).ended;
  expect(wide.stderr).toMatch(/^warning: notes will be able to read every Secret.*--watch-namespace.*\n$/);
  const narrow = await setpoint(["manifests", ".", "--only", "rbac", "--watch-namespace", "a"], where).ended;
  expect([wide.code, narrow.code, narrow.stderr]).toEqual([0, 0, ""]);
});

test("a reader that closes the pipe early causes no error", async () => {
  const { child, ended } = setpoint(["manifests", ".", "--only", "crds"], project());
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});

test("output larger than a pipe's buffer arrives whole", async () => {
  const where = project({ fields: 'long: z.string().describe("x".repeat(500_000))' });
  const { stdout } = await setpoint(["manifests", ".", "-o", "json"], where).ended;
  expect(JSON.parse(stdout).items.at(-1).kind).toBe("Deployment");
  expect(stdout.length).toBeGreaterThan(500_000);
});
