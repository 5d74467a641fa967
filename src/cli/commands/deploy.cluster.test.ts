import { Namespace } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { ROOT, setpoint } from "../fixtures/cli.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());
const deploy = (...args) =>
  setpoint(["deploy", "examples/projects", "--kubeconfig", cluster.kubeconfig, ...args], { cwd: ROOT }).ended;

test.each([
  [["--delete-data"], "--delete-data needs --remove"],
  [["--remove", "--watch-namespace", "a"], "leave out --watch-namespace"],
  [["--timeout", "5"], "--timeout cannot be"],
  [["--image", "a:1", "--tag", "b:1"], "--image names one that is already built"],
  [["--context", ""], "cannot be empty"],
  [["--force"], "pull from a registry: give --tag"],
])("%j is a wrong call", async (args, message) => {
  expect(await deploy(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("a registry that cannot be reached changes nothing in the cluster", async () => {
  const result = await deploy(
    "-n",
    "never-made",
    "--force",
    "--base",
    "127.0.0.1:9/node:1",
    "--tag",
    "127.0.0.1:9/a:1",
  );
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: .*127\.0\.0\.1:9/) });
  expect(await cluster.client.find(Namespace, "never-made")).toBeUndefined();
});

test("removing what is not deployed succeeds, and says so", async () => {
  expect(await deploy("-n", "never-made", "--remove")).toMatchObject({
    code: 0,
    stdout: "projects-operator is not deployed in namespace never-made.\n",
  });
});
