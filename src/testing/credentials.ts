import type { Client } from "../client/api.ts";
import { type ClusterConfig, createClient } from "../client/index.ts";
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount } from "../kinds/index.ts";
import type { Kind } from "../schema/kind.ts";
import type { UnknownObject } from "../wire/object.ts";
import { ignore } from "./crds.ts";
import { eventually } from "./wait.ts";

/** An identity on the cluster. */
export interface Credentials {
  readonly config: ClusterConfig;
  /** The path of a kubeconfig with the same content, for another process. */
  readonly kubeconfig: string;
}

const TOKEN_SECONDS = 30 * 24 * 3600;

function kindOf(object: UnknownObject): Kind {
  const kinds: readonly Kind[] = [ServiceAccount, Role, RoleBinding, ClusterRole, ClusterRoleBinding];
  const kind = kinds.find((each) => each.kind === object.kind);
  if (!kind) throw new Error(`${object.kind} is not an RBAC kind.`);
  return kind;
}

/** Creates a ServiceAccount and its roles, and gives its credentials once every rule is in force. */
export async function grant(
  admin: Client,
  cluster: ClusterConfig,
  account: { readonly namespace: string; readonly name: string },
  rbac: readonly UnknownObject[],
): Promise<ClusterConfig> {
  await Promise.all(
    rbac.map((object) => admin.apply(kindOf(object), { ...object, metadata: { ...object.metadata } })),
  );
  const { status } = await admin.subresource<{ status: { token: string } }>(
    ServiceAccount,
    account.name,
    "token",
    {
      verb: "create",
      namespace: account.namespace,
      body: {
        apiVersion: "authentication.k8s.io/v1",
        kind: "TokenRequest",
        spec: { expirationSeconds: TOKEN_SECONDS },
      },
    },
  );
  const { server, ca, tlsServerName, insecure, proxy } = cluster;
  const config = {
    server,
    ca,
    tlsServerName,
    insecure,
    proxy,
    namespace: account.namespace,
    token: status.token,
  };
  const client = createClient(config);
  try {
    await Promise.all(rbac.map((object) => untilInForce(client, object)));
  } finally {
    client.close();
  }
  return config;
}

export async function revoke(admin: Client, rbac: readonly UnknownObject[]): Promise<void> {
  await Promise.all(
    rbac.map((object) => {
      const { name = "", namespace } = object.metadata ?? {};
      return admin.delete(kindOf(object), name, { namespace }).catch(ignore(404));
    }),
  );
}

/** The server authorises from a cache, which lags a new role. */
async function untilInForce(client: Client, role: UnknownObject): Promise<void> {
  const rules = (role.rules ?? []) as readonly Readonly<Record<string, readonly string[] | undefined>>[];
  for (const { apiGroups, resources, resourceNames, verbs } of rules) {
    const [resource, subresource] = resources?.[0]?.split("/") ?? [];
    const { namespace } = role.metadata ?? {};
    const resourceAttributes = {
      namespace,
      group: apiGroups?.[0],
      resource,
      subresource,
      name: resourceNames?.[0],
      verb: verbs?.[0],
    };
    await eventually(async () => {
      const { status } = await client.request<{ status: { allowed: boolean } }>({
        method: "POST",
        path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        body: {
          apiVersion: "authorization.k8s.io/v1",
          kind: "SelfSubjectAccessReview",
          spec: { resourceAttributes },
        },
      });
      if (!status.allowed)
        throw new Error(
          `The ${role.kind} ${role.metadata?.name} does not yet allow ${JSON.stringify(resourceAttributes)}.`,
        );
      return true;
    });
  }
}
