// The whole logic of a Fleet: JSON in, JSON out. It never talks to the cluster.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

function customize({ parent: { spec } }) {
  const settings = { apiVersion: "v1", resource: "configmaps", names: [spec.settings] };
  return { relatedResources: spec.settings ? [settings] : [] };
}

function sync({ parent: { metadata, spec }, children, related }) {
  const status = { readyMembers: Object.values(children["Pod.v1"]).filter(isReady).length };
  const shared = spec.settings ? related["ConfigMap.v1"]?.[spec.settings] : {};
  const name = `${metadata.name}-settings`;
  // If the settings go missing, the members keep the last copy.
  const source = shared ?? children["ConfigMap.v1"][name];
  if (!shared) {
    const message = `There is no ConfigMap "${spec.settings}".`;
    status.conditions = [{ type: "Ready", status: "False", reason: "SettingsMissing", message }];
  }
  const data = { ...source?.data, members: String(spec.members) };
  const pods = Array.from({ length: spec.members }, (_, at) =>
    pod(`${metadata.name}-${at}`, spec.image, name),
  );
  return { status, children: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data }, ...pods] };
}

/** Stops the members one at a time, from the last. */
function finalize({ children }) {
  const numberOf = ({ metadata }) => Number(metadata.name.split("-").at(-1));
  const pods = Object.values(children["Pod.v1"]).sort((a, b) => numberOf(a) - numberOf(b));
  return {
    status: { readyMembers: pods.filter(isReady).length },
    children: [...Object.values(children["ConfigMap.v1"]), ...pods.slice(0, -1)],
    finalized: pods.length === 0,
  };
}

function pod(name, image, settings) {
  const volumeMounts = [{ name: "settings", mountPath: "/etc/fleet" }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name },
    spec: {
      containers: [{ name: "member", image, volumeMounts }],
      volumes: [{ name: "settings", configMap: { name: settings } }],
    },
  };
}

function isReady({ status }) {
  return status.conditions?.some((each) => each.type === "Ready" && each.status === "True");
}

const hooks = new Map(Object.entries({ "/customize": customize, "/sync": sync, "/finalize": finalize }));

createServer(async (request, response) => {
  try {
    const hook = hooks.get(request.url);
    if (!hook) return response.writeHead(404).end();
    const answer = JSON.stringify(hook(await json(request)));
    response.writeHead(200, { "content-type": "application/json" }).end(answer);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(String(error));
  }
}).listen(process.env.PORT ?? 8000, process.env.HOST);
