import type { UnknownObject } from "../../wire/object.ts";

/** What a Deployment that serves webhooks or an API presents, and what its callers trust. All are PEM text. */
export interface ServingCertificate {
  readonly cert: string;
  readonly key: string;
  readonly authorities: string;
}

/** Where and how a bundle is installed. */
export interface Placement {
  readonly namespace: string;
  /** The namespaces to watch; an empty list means all. By default all, or its own if the bundle cannot. */
  readonly targets?: readonly string[];
  /** Variables for each container. They win over the bundle's. */
  readonly env?: Readonly<Record<string, string>>;
  /** By the name of the Secret. Without them, the Secrets are empty and nothing is trusted. */
  readonly certificates?: Readonly<Record<string, ServingCertificate>>;
}

/** A placement whose targets are settled. */
export interface Placed extends Placement {
  readonly targets: readonly string[];
}

/** Why an object is there. "promoted" is `permissions` made cluster-wide, and "condition" is for the OperatorCondition. */
export type Origin =
  | "manifest"
  | "account"
  | "permissions"
  | "promoted"
  | "clusterPermissions"
  | "condition"
  | "deployment"
  | "certificate"
  | "webhook"
  | "apiService";

/** An object to install, and where in the bundle it comes from. */
export interface Rendered {
  readonly object: UnknownObject;
  readonly origin: Origin;
  readonly file: string;
}

/** An object made from the CSV. */
export type Generated = Omit<Rendered, "file">;
