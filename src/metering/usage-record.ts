import { kind, optional } from "../schema/kind.ts";
import type { KubeObject } from "../wire/object.ts";

/** An operator's own units, which are billed to the record's parent. Each is a whole number. */
export interface UsageRecord extends KubeObject {
  readonly spec: {
    /** Running totals, such as backups taken. Each rise is billed once. */
    readonly counts?: Readonly<Record<string, number>>;
    /** What is held, such as bytes stored. It is billed by the hour. */
    readonly levels?: Readonly<Record<string, number>>;
  };
}

/** For a controller's `owns`. It is optional, so apply one only if `ctx.serves(UsageRecord)`. */
export const UsageRecord = optional(
  kind<UsageRecord>({
    apiVersion: "metering.setpoint.dev/v1",
    kind: "UsageRecord",
    plural: "usagerecords",
    namespaced: true,
  }),
);
