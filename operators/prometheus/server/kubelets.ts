// The jobs that scrape the nodes. The operator lists them, so a server needs no right to, nor any discovery.
import type { NodeStatus } from "setpoint/kinds";
import { liveFolder, TOKEN_FILE } from "../names.ts";

export interface Kubelet {
  readonly node: string;
  readonly address: string;
}

interface Addressed {
  readonly metadata: { readonly name: string };
  readonly status?: Pick<NodeStatus, "addresses" | "daemonEndpoints">;
}

const AUTHORITY = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
/** In the order that Prometheus's own discovery prefers them. */
const ADDRESS_TYPES = ["InternalIP", "InternalDNS", "ExternalIP", "ExternalDNS", "Hostname"];

/** A node's address is free text, and one that is no host would fail the whole configuration. */
export function kubeletsOf(nodes: readonly Addressed[]): Kubelet[] {
  return nodes.flatMap(({ metadata: { name: node }, status: { addresses = [], daemonEndpoints } = {} }) => {
    const [host] = ADDRESS_TYPES.flatMap((type) => addresses.filter((each) => each.type === type))
      .map(({ address }) => address)
      .filter((address) => /^[-\w.:]+$/.test(address));
    const port = daemonEndpoints?.kubeletEndpoint?.Port || 10250;
    return host ? { node, address: `${host.includes(":") ? `[${host}]` : host}:${port}` } : [];
  });
}

/** Their labels are those that the usual dashboards and rules expect. */
export function kubeletJobs(kubelets: readonly Kubelet[], verifies: boolean): object[] {
  return ["/metrics", "/metrics/cadvisor"].map((path) => ({
    job_name: `kubelet${path}`,
    scheme: "https",
    metrics_path: path,
    honor_labels: true,
    follow_redirects: false,
    authorization: { credentials_file: `${liveFolder("prometheus")}/${TOKEN_FILE}` },
    tls_config: verifies ? { ca_file: AUTHORITY } : { insecure_skip_verify: true },
    static_configs: kubelets.map(({ node, address }) => ({
      targets: [address],
      labels: { job: "kubelet", metrics_path: path, node, instance: node },
    })),
  }));
}
