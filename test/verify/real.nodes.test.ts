import { expect, test } from "vitest";
import { buildBusybox } from "../../scripts/e2e/images.mjs";
import { folderWith, setpoint } from "../../src/cli/fixtures/cli.ts";

const OPERATOR = `import { controller, operator, resource, z } from "setpoint";
import { Job } from "setpoint/kinds";
const Task = resource({ group: "example.com", version: "v1", kind: "Task", spec: z.object({ code: z.int() }) });
const tasks = controller(Task, {
  owns: [Job],
  async reconcile({ metadata: { name }, spec }, ctx) {
    const containers = [{ name: "task", image: "busybox:1.37", command: ["sh", "-c", "exit " + spec.code] }];
    const template = { spec: { restartPolicy: "Never", containers } };
    await ctx.create(Job, { metadata: { name }, spec: { backoffLimit: 0, template } });
  },
});
export default operator({ name: "tasks", controllers: [tasks] });
`;

test("with --nodes, Pods really run: a Job that the stand-in would complete fails", async () => {
  const cwd = folderWith({
    "operator.ts": OPERATOR,
    "steps/1.yaml": "{ apiVersion: example.com/v1, kind: Task, metadata: { name: a }, spec: { code: 3 } }",
    "verify.config.ts": `import { Job } from "setpoint/kinds";
      export default { invariants: { ran: ({ list }) => list(Job)[0].status.failed === 1 } };`,
  });
  const busybox = await buildBusybox(cwd);
  const flags = ["--nodes", "--image", busybox, "--scenario", "steps", "--only", "crash", "-o", "json"];
  const { code, stdout, stderr } = await setpoint(["verify", ...flags], { cwd }).ended;
  expect(code, stdout + stderr).toBe(0);
  const { workloads, trials } = JSON.parse(stdout);
  expect([workloads, trials.map(({ outcome }) => outcome)]).toEqual([
    "nodes",
    ["passed", "passed", "passed"],
  ]);
});
