import type { Identity } from "../../wire/certificates.ts";
import { DNS_ADDRESS, POD_RANGE, type Seat } from "./addresses.ts";

export const PAUSE_IMAGE = "setpoint.local/pause:1";
/** Where a node finds the files below. */
export const CONFIG_FOLDER = "/var/lib/setpoint/config";

export interface NodeSettings {
  readonly seat: Seat;
  readonly cniFolder: string;
  readonly serving: Identity;
  /** The authorities whose client certificates the kubelet accepts. */
  readonly clientCa: string;
}

/** The files that a node's programs read, by name. */
export function configFiles({ seat, cniFolder, serving, clientCa }: NodeSettings): Record<string, string> {
  return {
    "containerd.toml": containerd(cniFolder),
    "pods.conflist": JSON.stringify(podNetwork(seat)),
    "kubelet.json": JSON.stringify(KUBELET),
    "kube-proxy.json": JSON.stringify(kubeProxy(seat)),
    "serving.crt": serving.cert,
    "serving.key": serving.key,
    "clients.crt": clientCa,
  };
}

function containerd(cniFolder: string): string {
  return `version = 2
# It would make /opt/containerd on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = ${JSON.stringify(cniFolder)}
conf_dir = "/run/cni/net.d"
`;
}

function podNetwork({ podRange }: Seat): object {
  // The addresses in use are kept in /run, so that a restart of the node frees them.
  const ipam = {
    type: "host-local",
    dataDir: "/run/cni/leases",
    subnet: podRange,
    routes: [{ dst: "0.0.0.0/0" }],
  };
  return {
    cniVersion: "0.4.0",
    name: "pods",
    plugins: [
      { type: "bridge", bridge: "pods", isGateway: true, hairpinMode: true, ipam },
      { type: "portmap", capabilities: { portMappings: true } },
    ],
  };
}

const KUBELET = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock",
  cgroupDriver: "cgroupfs",
  failCgroupV1: false,
  failSwapOn: false,
  oomScoreAdj: 0,
  clusterDNS: [DNS_ADDRESS],
  clusterDomain: "cluster.local",
  resolvConf: "",
  tlsCertFile: `${CONFIG_FOLDER}/serving.crt`,
  tlsPrivateKeyFile: `${CONFIG_FOLDER}/serving.key`,
  authentication: { x509: { clientCAFile: `${CONFIG_FOLDER}/clients.crt` } },
  volumePluginDir: "/var/lib/kubelet/volume-plugins",
  // The disk is the host's, and a collected image could not be pulled again.
  evictionHard: { "nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%" },
  imageGCHighThresholdPercent: 100,
  // How soon a changed Secret or ConfigMap reaches a volume.
  syncFrequency: "10s",
};

function kubeProxy({ name, address }: Seat): object {
  return {
    apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
    kind: "KubeProxyConfiguration",
    clientConnection: { kubeconfig: `${CONFIG_FOLDER}/kubeconfig` },
    hostnameOverride: name,
    bindAddress: address,
    clusterCIDR: POD_RANGE,
    mode: "iptables",
    oomScoreAdj: 0,
    // Zero leaves these alone: some are host-wide.
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
  };
}
