import type { KubeObject } from "../../wire/object.ts";
import type { AuditOptions } from "../findings.ts";

/** What there is to audit. */
export interface Target extends Pick<AuditOptions, "originOf"> {
  readonly objects: readonly KubeObject[];
  /** Where objects that name no namespace go. */
  readonly namespace: string;
  /** The namespaces that a bundle watches; none means all. */
  readonly watching?: readonly string[];
  /** What the user should know of how it was read. */
  readonly notes: readonly string[];
}

/** Where the user would install it. */
export interface Placing {
  readonly namespace?: string;
  /** The namespaces that it would watch. */
  readonly watched?: readonly string[];
  /** What another version watches. A bundle that can watch the same does, so that the two compare. */
  readonly beside?: readonly string[];
}
