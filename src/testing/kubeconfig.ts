import { writeFile } from "node:fs/promises";
import type { ClusterConfig } from "../client/index.ts";

/** Writes a kubeconfig, as JSON, that only this user can read. */
export async function writeKubeconfig(path: string, config: ClusterConfig): Promise<string> {
  const data = (pem: string | undefined): string | undefined => pem && Buffer.from(pem).toString("base64");
  const name = "setpoint";
  const cluster = {
    server: config.server,
    "certificate-authority-data": data(config.ca),
    "tls-server-name": config.tlsServerName,
    "insecure-skip-tls-verify": config.insecure,
    "proxy-url": config.proxy,
  };
  const user = {
    "client-certificate-data": data(config.cert),
    "client-key-data": data(config.key),
    token: config.token,
    as: config.impersonate?.user,
    "as-groups": config.impersonate?.groups,
  };
  const document = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: config.namespace } }],
  };
  await writeFile(path, `${JSON.stringify(document, null, 2)}\n`, { mode: 0o600 });
  return path;
}
