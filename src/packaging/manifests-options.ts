import type { Operator } from "../runtime/operator.ts";

/** Where and how an operator is installed. */
export interface Install {
  /** Where the operator runs; by default a namespace with its name. */
  readonly namespace: string;
  /** The namespaces that it watches; all by default. */
  readonly scope: readonly string[] | undefined;
  /** An image whose entry point takes the flags of `setpoint run`; `<name>:latest` by default. */
  readonly image: string;
  /** Two by default. */
  readonly replicas: number;
  /** Whether every replica works on a share of the objects. By default they elect one. */
  readonly sharded: boolean;
  /** Variables for its Pods, taken literally. */
  readonly env: Readonly<Record<string, string>>;
  /** Secrets whose keys become variables. */
  readonly envSecrets: readonly string[];
  readonly pullSecrets: readonly string[];
  /** Who issues the webhooks' certificate, and keeps the bundles; the operator by default. */
  readonly certificates: "operator" | "cert-manager" | "olm";
  readonly serviceMonitor: boolean;
  readonly networkPolicy: boolean;
}

/** Fills in the defaults. */
export function installOf({ name }: Operator, given: Partial<Install>): Install {
  return {
    namespace: given.namespace ?? name,
    scope: given.scope?.length ? [...new Set(given.scope)].sort() : undefined,
    image: given.image ?? `${name}:latest`,
    replicas: given.replicas ?? 2,
    sharded: given.sharded ?? false,
    env: given.env ?? {},
    envSecrets: given.envSecrets ?? [],
    pullSecrets: given.pullSecrets ?? [],
    certificates: given.certificates ?? "operator",
    serviceMonitor: given.serviceMonitor ?? false,
    networkPolicy: given.networkPolicy ?? false,
  };
}
