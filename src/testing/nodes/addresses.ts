// The cluster has a network namespace of its own, so these cannot clash with the host's.
export const API_ADDRESS = "10.200.0.1";
export const DNS_ADDRESS = "10.200.0.2";
export const SERVICE_RANGE = "10.96.0.0/16";
export const POD_RANGE = "10.244.0.0/16";
/** The switch that joins the control plane and the nodes. */
export const BRIDGE = "cluster";
export const MAX_NODES = 16;

/** Where one node is. */
export interface Seat {
  readonly name: string;
  readonly address: string;
  /** Fixed, so that the others' ARP caches stay right when it restarts. */
  readonly mac: string;
  readonly podRange: string;
}

export function seatsFor(count: number): Seat[] {
  return Array.from({ length: count }, (_, at) => ({
    name: `node-${at + 1}`,
    address: `10.200.0.${at + 11}`,
    mac: `02:00:0a:c8:00:${at + 11}`,
    podRange: `10.244.${at + 1}.0/24`,
  }));
}
