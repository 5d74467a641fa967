import type { Duration } from "../../wire/duration.ts";
import type { ReconcileRecord } from "../record.ts";

/** How a running operator shows what it does. Nothing is served or written unless it is asked for. */
export interface SeeingOptions {
  /** Where to serve /metrics, /healthz and /readyz: "host:port" or ":port". Port 0 takes a free one. */
  readonly metricsAddress?: string;
  /** How long a dead watch or a stuck queue may last before /healthz fails; two minutes by default. */
  readonly unhealthyAfter?: Duration;
  /** Where to answer `setpoint why`: "local" for a socket that only this user can open, or a loopback "host:port". */
  readonly whyAddress?: string;
  /** A file to which each reconcile's record is appended as a line of JSON, or "-" for standard output. */
  readonly auditLog?: string;
  /** Sends spans to the OpenTelemetry SDK that the program has registered. */
  readonly tracing?: boolean;
  readonly onReconcile?: (record: ReconcileRecord) => void;
}
