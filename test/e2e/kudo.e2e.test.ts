import { engineOperator } from "setpoint/engines";
import { ConfigMap, Pod, Secret } from "setpoint/kinds";
import { until, untilGone } from "setpoint/testing";
import { expect, test } from "vitest";
import { countedHelm, instanceOf } from "../engines/kudo/fixtures/cluster.ts";
import { configMap, folders, serial, task } from "../engines/kudo/fixtures/packages.ts";
import { e2eCluster } from "./fixtures/pods.ts";

const folderWith = folders();
await countedHelm(folderWith);
const pipe = [
  { file: "/out/key.bin", kind: "Secret", key: "key" },
  { file: "/out/deep/notes.txt", kind: "ConfigMap", key: "notes" },
  { envFile: "/out/env", kind: "ConfigMap", key: "env" },
];
const operator = await engineOperator(
  folderWith({
    "setpoint.yaml": { kudo: { group: "kudo.e2e.test" } },
    "operator.yaml": {
      name: "keygen",
      operatorVersion: "1.0.0",
      tasks: [{ name: "make", kind: "Pipe", spec: { pod: "pod.yaml", pipe } }, task("names")],
      plans: { deploy: serial("make", "names") },
    },
    "params.yaml": { parameters: [{ name: "LAST", default: "true" }] },
    "templates/names.yaml": configMap(
      "names",
      "  key: {{ .Pipes.key }}\n  notes: {{ .Pipes.notes }}\n  env: {{ .Pipes.env }}",
    ),
    "templates/pod.yaml": `apiVersion: v1
kind: Pod
spec:
  volumes: [{ name: out, emptyDir: {} }]
  initContainers:
    - name: make
      image: busybox:1.37
      volumeMounts: [{ name: out, mountPath: /out }]
      workingDir: /out
      command:
        - sh
        - -ec
        - |
          mkdir deep
          printf '\\377\\000\\n' > key.bin
          echo hello > deep/notes.txt
          printf '# made\\nURL=a=b\\n\\nEMPTY=\\n' > env
          {{ .Params.LAST }}`,
  }),
);
const { client, run } = await (await e2eCluster()).namespace();
await run(operator);
const instanceCalled = (name) => instanceOf(client, operator.controllers[0].kind, name);

test.concurrent("the example's restore brings back the files that its backup saved", async () => {
  const example = await engineOperator(new URL("../../examples/kudo", import.meta.url));
  await run(example);
  const instance = instanceOf(client, example.controllers[0].kind, "basic");
  await instance.create();
  await instance.ready();
  await instance.edit({ run: { plan: "backup" } });
  await instance.ready();
  const inServer = async (script) => {
    const { items } = await client.list(Pod, { labels: { fileserver: "basic" } });
    return (await client.exec(items[0].metadata.name, ["sh", "-ec", script])).stdout;
  };
  expect(await inServer("rm /files/hello.txt; touch /files/later; ls /files")).toBe("later\n");
  await instance.edit({ run: { plan: "restore" } });
  expect(await instance.ready()).toMatchObject({ name: "restore", state: "COMPLETE" });
  expect(await inServer("ls /files; cat /files/hello.txt")).toBe("hello.txt\nhello\n");
});

test.concurrent("a Pipe stores its Pod's files byte for byte, and they are repaired", async () => {
  const instance = instanceCalled("good");
  await instance.create();
  await instance.ready();
  const names = (await client.get(ConfigMap, "good-names")).data;
  const secret = await client.get(Secret, names.key);
  expect([...Buffer.from(secret.data["key.bin"], "base64")]).toEqual([255, 0, 10]);
  expect((await client.get(ConfigMap, names.notes)).binaryData).toEqual({ "notes.txt": btoa("hello\n") });
  expect((await client.get(ConfigMap, names.env)).data).toEqual({ URL: "a=b", EMPTY: "" });
  await untilGone(client, Pod, "good-deploy-make");
  await client.delete(Secret, names.key);
  const again = await until(
    client,
    Secret,
    names.key,
    ({ metadata }) => metadata.uid !== secret.metadata.uid,
  );
  expect(again.data).toEqual(secret.data);
});

test.concurrent.for([
  ["missing", "rm env", "PlanFailed", /Cannot read \/out\/env .*No such file/],
  ["large", "head -c 1048577 /dev/zero > env", "PlanFailed", /\/out\/env is larger than 1 MiB/],
  ["failing", "exit 3", "PlanError", /Its init container exited with 3/],
])("a Pipe whose output is %s says so, and stores nothing", async ([name, LAST, reason, message]) => {
  const instance = instanceCalled(name);
  await instance.create({ parameters: { LAST } });
  expect(await instance.held(reason)).toMatch(message);
  expect(await client.find(Secret, `${name}-deploy-key`)).toBeUndefined();
});
