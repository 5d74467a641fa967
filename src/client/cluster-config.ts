import type { Environment } from "./environment.ts";

/** Someone to act as. */
export interface Impersonation {
  readonly user: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

/** A program that prints credentials, as EKS, GKE and AKS use. */
export interface ExecPlugin {
  readonly apiVersion: string;
  readonly command: string;
  readonly args?: readonly string[];
  /** The program's whole environment. */
  readonly env?: Environment;
  readonly interactiveMode?: "Never" | "IfAvailable" | "Always";
  readonly installHint?: string;
  readonly provideClusterInfo?: boolean;
  /** The cluster's `client.authentication.k8s.io/exec` extension. */
  readonly clusterExtension?: unknown;
}

/** Where an API server is, and how to prove who we are to it. */
export interface ClusterConfig {
  /** The server's URL, which may have a path. */
  readonly server: string;
  /** The namespace of calls that name none. */
  readonly namespace: string;
  /** PEM certificates to trust, in place of the system's. */
  readonly ca?: string;
  /** A PEM client certificate. */
  readonly cert?: string;
  /** The client certificate's PEM key. */
  readonly key?: string;
  /** A bearer token. */
  readonly token?: string;
  /** Files that hold newer values of those four. They take precedence, and are read again as they change. */
  readonly files?: {
    readonly ca?: string;
    readonly cert?: string;
    readonly key?: string;
    readonly token?: string;
  };
  readonly basicAuth?: { readonly username: string; readonly password: string };
  /** Used when there is no token, certificate or password. */
  readonly exec?: ExecPlugin;
  /** The URL of an http, https or socks5 proxy. */
  readonly proxy?: string;
  /** The name that the server's certificate must have, if not the URL's. */
  readonly tlsServerName?: string;
  /** Accept any certificate from the server. */
  readonly insecure?: boolean;
  readonly impersonate?: Impersonation;
  /** Where this came from, for error messages, such as `context "dev" in /home/me/.kube/config`. */
  readonly source?: string;
}

export function sourceOf(config: ClusterConfig): string {
  return config.source ?? "the client's configuration";
}
