import type { ClusterConfig } from "../../../client/index.ts";
import type { Kind } from "../../../schema/kind.ts";
import type { WebhookServing } from "../../../webhooks/options.ts";
import type { TestCluster } from "../../cluster.ts";
import type { Crd, Installable } from "../../crds.ts";
import type { Grant } from "./permissions.ts";

/** One life of the operator. */
export interface Life {
  /** Resolves to the cause if it ends by itself, or fails to start. */
  readonly died: Promise<string>;
  /** Whether it is known to have work in hand. A black box never is. */
  isBusy(): Promise<boolean>;
  /** Ends it as kill -9 would. */
  kill(): Promise<void>;
  /** Ends it, after it has withdrawn any webhooks. */
  stop(): Promise<void>;
}

/** Starts the operator again and again, one life at a time. */
export interface Launcher {
  launch(): Life;
  close(): Promise<void>;
}

/** Who the operator is on the cluster. */
export interface Identity {
  /** Its namespace is the operator's own, where writes are housekeeping. */
  readonly account?: ClusterConfig;
  /** Absent if it runs as an administrator. */
  readonly grants?: readonly Grant[];
}

/** A copy of the operator whose webhooks hear only some requests. */
export interface Confinement {
  readonly account: ClusterConfig;
  readonly webhooks: WebhookServing;
  /** Removes the webhooks that a dead life left, which would refuse those requests. */
  clear(): Promise<void>;
}

/** What `identify` may use. */
export interface Premises {
  readonly cluster: TestCluster;
  /** The namespace that the scenario means, and those that take its place. */
  readonly namespace: string;
  readonly standIns: readonly string[];
  /** Makes a namespace for the length of the run, unless it exists. */
  ensureNamespace(name: string): Promise<void>;
  undo(step: () => unknown): void;
}

/** An operator under test, however it is run. */
export interface Subject {
  readonly name: string;
  /** Whether it runs on Setpoint's runtime, which says when it is idle and never asks for a stale list. */
  readonly native: boolean;
  readonly installs: readonly Installable[];
  readonly crds: readonly Crd[];
  /** The kinds that it reconciles, as far as is known. */
  readonly parents: readonly Pick<Kind, "group" | "kind">[];
  /** Why two copies cannot run at once, if that is known beforehand. */
  readonly exclusive?: string;
  readonly notes: readonly string[];
  identify(premises: Premises): Promise<Identity>;
  /** Present if it serves webhooks. `condition` is CEL, as in `matchConditions`. */
  confine?(cluster: TestCluster, condition: string): Promise<Confinement>;
  launcher(config: ClusterConfig, webhooks?: WebhookServing): Promise<Launcher>;
}
