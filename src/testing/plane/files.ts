import { generateKeyPairSync } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createAuthority, type Identity, issueCertificate } from "../../wire/certificates.ts";
import { LOOPBACK } from "../ports.ts";

const LIFETIME = "8760h";
// A socket in the private folder, which other users cannot reach. etcd wants it to look like host:port.
export const ETCD_SOCKET = "etcd:0";

export interface Credentials {
  readonly ca: string;
  readonly admin: Identity;
  readonly controllers: Identity;
}

/** Writes the keys, certificates and audit policy that the flags below name. */
export async function writeFiles(folder: string): Promise<Credentials> {
  const authority = await createAuthority({ name: "setpoint-local", lifetime: LIFETIME });
  const superuser = (name: string): Promise<Identity> =>
    issueCertificate(authority, { name, groups: ["system:masters"], lifetime: LIFETIME });
  const hosts = [
    LOOPBACK,
    "localhost",
    "10.96.0.1",
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
  ];
  const serving = await issueCertificate(authority, { name: "kube-apiserver", hosts, lifetime: LIFETIME });
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const files = {
    "ca.crt": authority.cert,
    "serving.crt": serving.cert,
    "serving.key": serving.key,
    "accounts.key": privateKey.export({ type: "sec1", format: "pem" }),
    "audit-policy.json": JSON.stringify({
      apiVersion: "audit.k8s.io/v1",
      kind: "Policy",
      omitStages: ["RequestReceived"],
      rules: [{ level: "None", users: ["system:apiserver"] }, { level: "Metadata" }],
    }),
  };
  for (const [name, text] of Object.entries(files))
    await writeFile(join(folder, name), text, { mode: 0o600 });
  return {
    ca: authority.cert,
    admin: await superuser("admin"),
    controllers: await superuser("system:kube-controller-manager"),
  };
}

export const ETCD_FLAGS: readonly string[] = [
  "--data-dir=etcd-data",
  `--listen-client-urls=unix://${ETCD_SOCKET}`,
  `--advertise-client-urls=unix://${ETCD_SOCKET}`,
  "--listen-peer-urls=unix://etcd-peer:0",
  "--initial-advertise-peer-urls=unix://etcd-peer:0",
  "--initial-cluster=default=unix://etcd-peer:0",
  "--enable-grpc-gateway=false",
  "--unsafe-no-fsync",
  // A lone member still waits out an election before it serves.
  "--heartbeat-interval=20",
  "--election-timeout=100",
];

/** Whether the API server can serve streaming lists from its cache on this etcd. */
export function allowsStreamingLists(etcdVersion: string): boolean {
  const [, minor = 0, patch = 0] = etcdVersion.split(".").map(Number);
  return minor > 5 || patch >= (minor === 5 ? 13 : 31);
}

export function apiServerFlags(port: number, etcdVersion: string, audit: boolean): string[] {
  return [
    `--etcd-servers=unix://${ETCD_SOCKET}`,
    `--bind-address=${LOOPBACK}`,
    `--advertise-address=${LOOPBACK}`,
    `--secure-port=${port}`,
    "--endpoint-reconciler-type=none",
    "--tls-cert-file=serving.crt",
    "--tls-private-key-file=serving.key",
    "--client-ca-file=ca.crt",
    "--service-account-key-file=accounts.key",
    "--service-account-signing-key-file=accounts.key",
    "--service-account-issuer=https://kubernetes.default.svc",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--authorization-mode=RBAC",
    "--allow-privileged",
    // With the gate on and an older etcd, even an ordinary watch that names no resourceVersion fails.
    ...(allowsStreamingLists(etcdVersion) ? [] : ["--feature-gates=WatchList=false"]),
    ...(audit ? ["--audit-policy-file=audit-policy.json", "--audit-log-path=audit.log"] : []),
  ];
}

/** `controllers` is as for kube-controller-manager's flag of that name. */
export function controllerManagerFlags(controllers: string): string[] {
  return [
    `--controllers=${controllers}`,
    "--kubeconfig=controllers.kubeconfig",
    "--leader-elect=false",
    "--secure-port=0",
    "--service-account-private-key-file=accounts.key",
    "--root-ca-file=ca.crt",
    "--flex-volume-plugin-dir=volume-plugins",
    "--kube-api-qps=500",
    "--kube-api-burst=1000",
  ];
}
