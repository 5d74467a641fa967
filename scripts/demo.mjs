// `npm start`: runs examples/website under `setpoint dev`, and shows it at work.
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { develop } from "../dist/cli/dev/session.js";
import { exitAfter, say, UsageError } from "../dist/cli/terminal.js";
import { isApiError } from "../dist/client/errors.js";
import { kind } from "../dist/index.js";
import { Deployment, Pod } from "../dist/kinds/index.js";
import { until, untilReady } from "../dist/testing/wait.js";

const EXAMPLE = fileURLToPath(new URL("../examples/website", import.meta.url));
const Website = kind({ apiVersion: "example.com/v1", kind: "Website", plural: "websites", namespaced: true });

async function playKubelet(client) {
  const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
  for (;;) {
    const { items } = await client.list(Pod, { allNamespaces: true, fields: "status.phase=Pending" });
    for (const { metadata } of items) {
      await client
        .patch(Pod, metadata.name, { status }, { namespace: metadata.namespace, subresource: "status" })
        .catch((error) => isApiError(error, 404) || Promise.reject(error));
    }
    await sleep(250);
  }
}

async function show(client, once) {
  await untilReady(client, Website, "basic");
  say("", "==> Website basic is Ready. Now deleting its Deployment behind the operator's back.");

  const { uid } = (await client.get(Deployment, "basic")).metadata;
  await client.delete(Deployment, "basic");
  await until(
    client,
    Deployment,
    "basic",
    (now) => now.metadata.uid !== uid && now.status?.readyReplicas > 0,
  );
  await untilReady(client, Website, "basic");
  say("", "==> Repaired: the operator made a new Deployment, and Website basic is Ready again.");
  if (once) return;

  say(
    "",
    "Things to try in another terminal, after the export line above:",
    "  kubectl get websites,deployments",
    "  kubectl scale deployment basic --replicas 5    # the operator puts it back",
    "  kubectl delete configmap basic-settings        # the Website waits for it",
    "Or edit examples/website/operator.ts or its samples/basic.yaml, and save. Ctrl-C stops everything.",
  );
  await new Promise(() => {});
}

await exitAfter(async () => {
  const args = process.argv.slice(2);
  const unknown = args.find((arg) => arg !== "--once");
  if (unknown !== undefined) throw new UsageError(`Unknown option ${unknown}: the only one is --once.`);
  await develop(EXAMPLE, {
    logLevel: "info",
    alongside(client) {
      say(
        "",
        "==> With no nodes, no container really runs: this demo plays the kubelet and marks Pods ready.",
      );
      return Promise.race([playKubelet(client), show(client, args.includes("--once"))]);
    },
  });
});
