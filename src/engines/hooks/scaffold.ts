// The project that `init --hook` starts.
import { stringify } from "yaml";
import { namesOf } from "../../schema/crd.ts";
import type { Scaffold, ScaffoldOptions } from "../files/index.ts";

const HOOK = `// Any program that serves HTTP on $PORT can take this one's place: see hooks.command in setpoint.yaml.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Answers with every child that should exist. One that is left out is deleted. */
function sync({ parent, children }) {
  const { name } = parent.metadata;
  const settings = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name },
    data: { message: parent.spec.message },
  };
  return {
    status: { configMaps: Object.keys(children["ConfigMap.v1"]).length },
    children: [settings],
  };
}

const hooks = new Map([["/sync", sync]]);

createServer(async (request, response) => {
  try {
    const hook = hooks.get(request.url);
    if (!hook) return response.writeHead(404).end();
    const answer = JSON.stringify(await hook(await json(request)));
    response.writeHead(200, { "content-type": "application/json" }).end(answer);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(String(error));
  }
}).listen(process.env.PORT ?? 8000, process.env.HOST);
`;

function yaml(value: unknown): string {
  // kubectl reads YAML 1.1, in which a name such as "on" needs quotes.
  return stringify(value, { version: "1.1" });
}

export function scaffoldHooks(options: ScaffoldOptions): Scaffold {
  const { name, group, version, kind } = options;
  const { plural } = namesOf({ group, kind });
  const apiVersion = `${group}/${version}`;
  const controller = {
    apiVersion: "metacontroller.k8s.io/v1alpha1",
    kind: "CompositeController",
    metadata: { name: plural },
    spec: {
      generateSelector: true,
      parentResource: { apiVersion, resource: plural },
      childResources: [{ apiVersion: "v1", resource: "configmaps", updateStrategy: { method: "InPlace" } }],
      hooks: { sync: { webhook: { url: "http://localhost:8000/sync" } } },
    },
  };
  return {
    "hooks.yaml": yaml(controller),
    "hook.mjs": HOOK,
    "setpoint.yaml": `${yaml({ name })}hooks:
  # It runs beside the operator, and gets the calls. Without this, they go to the URLs in hooks.yaml.
  command: [node, hook.mjs]
`,
    [`crds/${plural}.yaml`]: yaml(crdFor(options, plural)),
    "samples/basic.yaml": yaml({ apiVersion, kind, metadata: { name: "basic" }, spec: { message: "Hello" } }),
  };
}

function crdFor({ group, version, kind }: ScaffoldOptions, plural: string): object {
  const spec = { type: "object", required: ["message"], properties: { message: { type: "string" } } };
  const ready = { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            ready,
            { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
          ],
          schema: { openAPIV3Schema: { type: "object", required: ["spec"], properties: { spec } } },
        },
      ],
    },
  };
}
