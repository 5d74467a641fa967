// The floor: the same two writes on node:http2 alone. It has no cache, no retry and no repair of drift.
import { readFileSync } from "node:fs";
import { connect } from "node:http2";
import { createInterface } from "node:readline";

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, "utf8"));
const { server, "certificate-authority-data": ca } = clusters[0].cluster;
const session = connect(server, { ca: Buffer.from(ca, "base64") });
const authorization = `Bearer ${users[0].user.token}`;
const GROUP = "/apis/bench.example.com/v1";

function patch(path, type, body) {
  return new Promise((resolve, reject) => {
    const headers = { ":method": "PATCH", ":path": path, "content-type": type, authorization };
    const stream = session.request(headers).on("error", reject).on("end", resolve);
    stream.on("response", ({ ":status": code }) => code >= 300 && reject(new Error(`${code} for ${path}`)));
    stream.resume().end(JSON.stringify(body));
  });
}

async function reconcile({ apiVersion, kind, metadata: { name, namespace, uid, generation }, spec }) {
  const owner = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  const child = `/api/v1/namespaces/${namespace}/configmaps/${name}?fieldManager=widget-operator&force=true`;
  await patch(child, "application/apply-patch+yaml", {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: {
      name,
      labels: { "app.kubernetes.io/managed-by": "widget-operator" },
      ownerReferences: [owner],
    },
    data: { message: spec.message, size: String(spec.size) },
  });
  const lastTransitionTime = new Date().toISOString().replace(/\.\d+/, "");
  const ready = { type: "Ready", status: "True", reason: "Reconciled", message: "", lastTransitionTime };
  await patch(`${GROUP}/namespaces/${namespace}/widgets/${name}/status`, "application/merge-patch+json", {
    status: { observedGeneration: generation, conditions: [{ ...ready, observedGeneration: generation }] },
  });
}

const waiting = [];
let workers = 0;

async function work() {
  workers++;
  while (waiting.length > 0) await reconcile(waiting.pop());
  workers--;
}

const taken = new Map();

// The server ends a watch that falls behind, and the next begins with every Widget again.
function watch() {
  const events = session.request({ ":path": `${GROUP}/widgets?watch=true&resourceVersion=0`, authorization });
  createInterface(events.on("close", watch)).on("line", (line) => {
    const { type, object } = JSON.parse(line);
    const { uid, generation } = object.metadata;
    const served = Math.max(taken.get(uid) ?? 0, object.status?.observedGeneration ?? 0) >= generation;
    if (type === "DELETED" || served) return;
    taken.set(uid, generation);
    waiting.push(object);
    if (workers < 16) void work();
  });
}

watch();
