import { afterAll, expect, it, onTestFinished } from "vitest";
import { folderWith, noteOperator, start } from "../../src/cli/fixtures/cli.ts";
import { ConfigMap } from "../../src/kinds/index.ts";
import { kind } from "../../src/schema/kind.ts";
import { CRD } from "../../src/testing/crds.ts";
import { eventually, testCluster, untilReady } from "../../src/testing/index.ts";
import { built } from "./fixtures/images.ts";

const GROUP = "image.example.com";
const Note = kind({ apiVersion: `${GROUP}/v1`, kind: "Note", plural: "notes", namespaced: true });
const cluster = await testCluster();
afterAll(() => cluster.stop());

it("runs from the one file, and loads certificates and tracing on demand", async () => {
  // Loading the certificate library defines Reflect.getMetadata.
  const head = `import { validation } from "setpoint";\nconsole.log("at first", typeof Reflect.getMetadata);`;
  const source = noteOperator(GROUP, {
    head,
    data: "{ text: spec.text, later: typeof Reflect.getMetadata }",
  }).replace(
    'name: "notes",',
    `name: "image-notes", webhooks: [validation(Note, { validate({ spec }, ctx) { if (!spec.text) ctx.deny("spec.text", "is empty"); } })],`,
  );
  const { main } = await built(folderWith({ "operator.ts": source }));
  const { client, name } = await cluster.namespace();
  onTestFinished(() => cluster.client.delete(CRD, `notes.${GROUP}`).then(() => {}));
  const flags = ["--kubeconfig", cluster.kubeconfig, "-n", name, "--install-crds", "--tracing"];
  const running = start(process.execPath, ["--enable-source-maps", main, ...flags]);

  const note = (text: string) => ({ metadata: { name: "a" }, spec: { text } });
  await eventually(() => expect(client.create(Note, note(""), { dryRun: true })).rejects.toThrow("is empty"));
  await client.create(Note, note("hello"));
  await untilReady(client, Note, "a");
  expect((await client.get(ConfigMap, "a")).data).toEqual({ text: "hello", later: "function" });
  await running.next(/no OpenTelemetry SDK is registered/);
  running.child.kill("SIGTERM");
  expect(await running.ended).toMatchObject({ code: 0, stdout: "at first undefined\n" });
});
