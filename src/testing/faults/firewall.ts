import { randomBytes } from "node:crypto";
import { isIPv4 } from "node:net";
import type { Client } from "../../client/api.ts";
import { EndpointSlice, Node, Service } from "../../kinds/index.ts";

/** "peers" are all other Pods and nodes. "api" is the API server. */
export type CutOffFrom = "peers" | "api";

/** Shell scripts that make and undo a cut, for the network namespace of a Pod or a node. */
export interface Cut {
  readonly make: string;
  readonly undo: string;
}

/** One remote end: an address or a range, and for the API server its port. */
interface End {
  readonly address: string;
  readonly port?: number;
}

/** Packets are dropped in silence, both ways. A Pod keeps its DNS, and its node's probes. */
export async function planCut(
  client: Client,
  from: CutOffFrom,
  of: "pod" | "node",
  nodeName: string,
): Promise<Cut> {
  const api = await apiEnds(client);
  const rules = (ends: readonly End[], target: string): string[][] =>
    ends.map(({ address, port }) =>
      (["s", "d"] as const).map(
        (side) => `-${side} ${address}${port ? ` -p tcp --${side}port ${port}` : ""} -j ${target}`,
      ),
    );
  let pairs = rules(api, "DROP");
  if (from === "peers") {
    const nodes = (await client.list(Node)).items;
    const home = nodes.find(({ metadata }) => metadata.name === nodeName);
    const addressesOf = (node: typeof home): End[] =>
      (node?.status?.addresses ?? [])
        .filter(({ address }) => isIPv4(address))
        .map(({ address }) => ({ address }));
    const others = nodes
      .filter((node) => node !== home)
      .flatMap((node) => [
        ...addressesOf(node),
        ...(node.spec?.podCIDR ? [{ address: node.spec.podCIDR }] : []),
      ]);
    // The kubelet probes from the first address of the node's range.
    const gateway = {
      address: (home?.spec?.podCIDR ?? "0.0.0.0/0").replace(/\d+\/\d+$/, (last) =>
        String(Number.parseInt(last, 10) + 1),
      ),
    };
    const forPod = [
      ["-i lo -j RETURN", "-o lo -j RETURN"],
      ["-p udp --sport 53 -j RETURN", "-p udp --dport 53 -j RETURN"],
      [`-s ${gateway.address} -j RETURN`, `-d ${gateway.address} -j RETURN`],
      ["-j DROP", "-j DROP"],
    ];
    pairs = [...rules(api, "RETURN"), ...(of === "pod" ? forPod : rules(others, "DROP"))];
  }
  // These hooks see forwarded packets too, and a Service's address once it has been translated.
  const id = randomBytes(4).toString("hex");
  const chains = ["PREROUTING", "POSTROUTING"].map((hook, side) => ({
    hook,
    side,
    chain: `CUT-${id}-${side}`,
  }));
  const script = (lines: string[]): string => lines.map((line) => `iptables -w -t mangle ${line}`).join("\n");
  return {
    make: script(
      chains.flatMap(({ hook, side, chain }) => [
        `-N ${chain}`,
        ...pairs.map((pair) => `-A ${chain} ${pair[side]}`),
        `-I ${hook} -j ${chain}`,
      ]),
    ),
    // A restart has cleared them already.
    undo: script(
      chains.flatMap(({ hook, chain }) => [
        `-D ${hook} -j ${chain} || true`,
        `-F ${chain} || true`,
        `-X ${chain} || true`,
      ]),
    ),
  };
}

async function apiEnds(client: Client): Promise<End[]> {
  const where = { namespace: "default" };
  const { spec } = await client.get(Service, "kubernetes", where);
  const { endpoints, ports } = await client.get(EndpointSlice, "kubernetes", where);
  const servers = endpoints
    .flatMap(({ addresses }) => addresses)
    .map((address) => ({ address, port: ports?.[0]?.port }));
  return [{ address: spec?.clusterIP ?? "", port: 443 }, ...servers].filter(({ address }) => isIPv4(address));
}
