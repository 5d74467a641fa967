import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { startOperator } from "setpoint";
import { engineOperator } from "setpoint/engines";
import { Secret } from "setpoint/kinds";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { folderWith, processesUsing } from "../../../src/cli/fixtures/cli.ts";
import type { EngineKind } from "../../../src/engines/files/index.ts";
import { eventually, until, untilReady, useAnsible } from "./fixtures/patient.ts";

await useAnsible();
const cluster = await testCluster();
afterAll(() => cluster.stop());

const ERRAND = `- hosts: localhost
  tasks:
    - name: Do the errand
      raw: >-
        cd {{ playbook_dir | quote }}; name={{ ansible_operator_meta.name | quote }};
        echo "+$name" >> log; while [ -e "$name.hold" ]; do sleep 0.1; done; echo "-$name" >> log;
        [ "$name" != failing ]
`;

async function start(group: string, settings: string, playbooks: Record<string, string>, files = {}) {
  const watches = Object.entries(playbooks).map(([kind, playbook]) => ({
    group,
    version: "v1",
    kind,
    playbook,
  }));
  const folder = folderWith({
    "watches.yaml": JSON.stringify(watches),
    "setpoint.yaml": settings,
    "errand.yml": ERRAND,
    log: "",
    ...files,
  });
  const operator = await engineOperator(folder);
  await cluster.install(operator);
  const { client, name } = await cluster.namespace();
  const running = await startOperator(operator, { client, namespaces: [name], grace: 0, log() {} });
  onTestFinished(() => running.stop());
  const log = () => readFileSync(join(folder, "log"), "utf8").trim().split("\n");
  const kinds = operator.controllers.map(({ kind }) => kind) as [EngineKind, EngineKind];
  return { client, running, folder, log, kinds };
}

test("runs of all kinds share the cap, an edit goes ahead of periodic runs and retries, and a run can be asked for", async () => {
  const playbooks = { Errand: "errand.yml", Favour: "errand.yml" };
  const { client, running, folder, log, kinds } = await start(
    "cap.ansible.test",
    "concurrency: 1",
    playbooks,
    {
      "blocker.hold": "",
    },
  );
  const [Errand, Favour] = kinds;
  const waiting = (priority: number) =>
    Number(
      new RegExp(`^workqueue_depth\\{.*"errand".*priority="${priority}"\\} (\\d+)`, "m").exec(
        running.metrics(),
      )?.[1],
    );
  const annotations = { "ansible.sdk.operatorframework.io/reconcile-period": "1s" };
  await client.create(Errand, { metadata: { name: "periodic", annotations } });
  await client.create(Errand, { metadata: { name: "failing" } });
  await client.create(Errand, { metadata: { name: "blocker" } });
  await eventually(() => log().includes("+blocker") && waiting(-100) === 2);
  await client.create(Favour, { metadata: { name: "favour" } });
  await client.create(Errand, { metadata: { name: "edit" } });
  await eventually(
    () => waiting(0) === 1 && /^workqueue_adds_total\{.*"favour".*\} [1-9]/m.test(running.metrics()),
  );
  rmSync(join(folder, "blocker.hold"));

  const since = () => log().slice(log().indexOf("+blocker"));
  await eventually(() => since().includes("+periodic"));
  expect(since().slice(0, 6).join(" ")).toBe("+blocker -blocker +favour -favour +edit -edit");

  await Promise.all(["periodic", "failing"].map((name) => client.delete(Errand, name)));
  await untilReady(client, Errand, "edit");
  await client.patch(Errand, "edit", { status: { ansibleRun: { inputs: "" } } }, { subresource: "status" });
  await eventually(() => log().filter((line) => line === "+edit").length === 2);
});

test("a run that hangs is ended, and it and a playbook that cannot run show in status", async () => {
  const playbooks = { Errand: "errand.yml", Broken: "broken.yml" };
  const { client, running, folder, kinds } = await start("time.ansible.test", "timeout: 6s", playbooks, {
    "a.hold": "",
    "broken.yml": "- hosts: localhost\n  tasks:\n    - no_such_module: {}\n",
  });
  const [Errand, Broken] = kinds;
  const fails = async (kind: EngineKind, words: string) => {
    await client.create(kind, { metadata: { name: "a" } });
    await until(client, kind, "a", ({ status }) =>
      ((status?.conditions ?? []) as { type: string; message: string }[]).some(
        ({ type, message }) => type === "Failure" && message.includes(words),
      ),
    );
    await client.delete(kind, "a");
  };
  await Promise.all([
    fails(Broken, "broken.yml:3: couldn't resolve module/action 'no_such_module'"),
    fails(Errand, 'stopped after its limit of 6 s. It was in the task "Do the errand".'),
  ]);
  await running.stop();
  await eventually(() => processesUsing(folder).length === 0);
});

test("a built-in kind runs its playbook when a selected object changes, and is not written to", async () => {
  const labels = { errand: "true" };
  const watch = { version: "v1", kind: "Secret", playbook: "errand.yml", manageStatus: false };
  const { client, running, log } = await start(
    "",
    "",
    {},
    {
      "watches.yaml": JSON.stringify([{ ...watch, selector: { matchLabels: labels } }]),
    },
  );
  await client.create(Secret, { metadata: { name: "other" } });
  await client.create(Secret, { metadata: { name: "a", labels } });
  await eventually(() => log().includes("-a"));
  const edited = await client.patch(Secret, "a", { stringData: { key: "value" } });
  await eventually(() => log().length >= 4);
  await running.idle();
  expect(log().join(" ")).toBe("+a -a +a -a");
  expect(await client.get(Secret, "a")).toEqual(edited);
});
