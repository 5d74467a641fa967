import type { Stored } from "setpoint";
import type { PolicyRule } from "setpoint/kinds";
import type { Bundle } from "../exchange/bundle.ts";
import type { ServerSpec } from "../kinds/server.ts";
import type { App } from "../names.ts";

/** A Prometheus or an Alertmanager. */
export interface Parent {
  readonly metadata: Stored["metadata"];
  readonly spec: ServerSpec;
}

/** What sets one kind of server apart from the other. */
export interface Workload {
  readonly app: App;
  /** Unless the spec names one. */
  readonly image: string;
  /** The name of the clients' Service. */
  readonly service: string;
  /** `$(POD_NAME)` and `$(POD_IP)` are expanded. */
  readonly args: readonly string[];
  /** The one named "web" is probed, and served to clients. */
  readonly ports: readonly {
    readonly name: string;
    readonly port: number;
    readonly protocol?: "TCP" | "UDP";
  }[];
  /** Without one, what was last published stays. */
  readonly bundle: Bundle | undefined;
  readonly shards?: number;
  /** What the server itself may do in its namespace. */
  readonly rules?: readonly PolicyRule[];
}
