// The Widget operator on @kubernetes/client-node: two informers, and the queue that it leaves to its users.
import { Agent } from "node:https";
import { CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer } from "@kubernetes/client-node";

const WIDGETS = { group: "bench.example.com", version: "v1", plural: "widgets" };
const [MANAGED_BY, NAME] = ["app.kubernetes.io/managed-by", "widget-operator"];

/** As it comes, the client makes a new agent, and so a new TLS connection, for each request. */
class ReusingConfig extends KubeConfig {
  #agent;
  async applySecurityAuthentication(context) {
    await super.applySecurityAuthentication(context);
    this.#agent ??= new Agent({ ...context.getAgent().options, keepAlive: true });
    context.setAgent(this.#agent);
  }
}

const config = new ReusingConfig();
config.loadFromDefault();
const [core, custom] = [config.makeApiClient(CoreV1Api), config.makeApiClient(CustomObjectsApi)];
const labelSelector = `${MANAGED_BY}=${NAME}`;
const informers = [
  makeInformer(
    config,
    "/api/v1/configmaps",
    () => core.listConfigMapForAllNamespaces({ labelSelector }),
    labelSelector,
  ),
  makeInformer(config, "/apis/bench.example.com/v1/widgets", () => custom.listClusterCustomObject(WIDGETS)),
];
const [children, widgets] = informers;
const [waiting, running] = [new Set(), new Set()];

async function reconcile(namespace, name) {
  const widget = widgets.get(name, namespace);
  if (!widget) return;
  const { apiVersion, kind, metadata, spec, status } = widget;
  const owner = { apiVersion, kind, name, uid: metadata.uid, controller: true, blockOwnerDeletion: true };
  const body = {
    metadata: { name, labels: { [MANAGED_BY]: NAME }, ownerReferences: [owner] },
    data: { message: spec.message, size: String(spec.size) },
  };
  const child = children.get(name, namespace);
  if (!child) await core.createNamespacedConfigMap({ namespace, body });
  else if (child.data?.message !== body.data.message || child.data.size !== body.data.size)
    await core.replaceNamespacedConfigMap({ namespace, name, body });

  const observedGeneration = metadata.generation;
  if (status?.observedGeneration === observedGeneration) return;
  const lastTransitionTime =
    status?.conditions?.[0]?.lastTransitionTime ?? new Date().toISOString().replace(/\.\d+/, "");
  const ready = { type: "Ready", status: "True", reason: "Reconciled", message: "" };
  const value = { observedGeneration, conditions: [{ ...ready, lastTransitionTime, observedGeneration }] };
  const patch = [{ op: "add", path: "/status", value }];
  await custom.patchNamespacedCustomObjectStatus({ ...WIDGETS, namespace, name, body: patch });
}

function enqueue({ metadata }) {
  waiting.add(`${metadata.namespace}/${metadata.name}`);
  work();
}

function work() {
  for (const key of waiting) {
    if (running.size === 16) return;
    if (running.has(key)) continue;
    waiting.delete(key);
    running.add(key);
    const [namespace, name] = key.split("/");
    void reconcile(namespace, name)
      .catch((error) => {
        console.error(key, error.message);
        setTimeout(enqueue, 1000, { metadata: { namespace, name } });
      })
      .finally(() => {
        running.delete(key);
        work();
      });
  }
}

widgets.on("add", enqueue);
widgets.on("update", (widget) => {
  if (widget.status?.observedGeneration !== widget.metadata.generation) enqueue(widget);
});
children.on("update", enqueue);
children.on("delete", enqueue);
for (const informer of informers) {
  informer.on("error", () => setTimeout(() => void informer.start(), 1000));
  await informer.start();
}
