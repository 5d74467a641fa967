import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { CustomResourceDefinition } from "../../kinds/index.ts";
import { installCrds, untilEstablished } from "../../packaging/install.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";

/** What a request gives, or nothing if the object or its whole kind is absent. */
export async function ifServed<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => (isApiError(error, 404) ? undefined : Promise.reject(error)));
}

/** Adds a namespaced kind that the installer needs, if the cluster lacks it. All installations share it, and it stays. */
export async function serve(client: Client, kind: Kind, versions: readonly object[]): Promise<void> {
  const name = resourceName(kind);
  if (await client.find(CustomResourceDefinition, name)) return untilEstablished(client, name);
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name },
    spec: {
      group: kind.group,
      scope: "Namespaced",
      names: { kind: kind.kind, plural: kind.plural },
      versions: versions.map((version) => ({ served: true, schema, ...version })),
    },
  };
  await installCrds(client, [crd]);
}
