import { type ObjectOf, resource, z } from "setpoint";
import { SERVER_COLUMNS, SERVER_RULES, serverFields, serverStatusFields, versionField } from "./server.ts";

/** Each release adds integrations and fields, so the amtool of the version that runs is the judge. */
const native = z.looseObject({});
const named = z.looseObject({ name: z.string().min(1) });

export const Alertmanager = resource({
  group: "prometheus.setpoint.dev",
  version: "v1",
  kind: "Alertmanager",
  description: "A cluster of Alertmanagers, with its routes and receivers",
  spec: z.object({
    version: versionField("0.28.1"),
    ...serverFields({ replicas: 1, storage: "1Gi" }),
    retention: z
      .string()
      .regex(/^[1-9]\d{0,4}h$/)
      .default("120h")
      .describe("How long expired silences and the log of notifications are kept"),
    externalUrl: z
      .string()
      .max(1000)
      .regex(/^https?:\/\/[-\w.]+(:\d{1,5})?(\/[-\w.~/]*)?$/)
      .optional()
      .describe("For the links in notifications"),
    route: native
      .optional()
      .describe("As in alertmanager.yml. By default everything goes to the first receiver"),
    receivers: z
      .array(named)
      .default([])
      .describe("As in alertmanager.yml. Any value may be { secretKeyRef: { name, key } }"),
    inhibitRules: z.array(native).optional().describe("As inhibit_rules in alertmanager.yml"),
    timeIntervals: z.array(named).optional().describe("As time_intervals in alertmanager.yml"),
    global: native.optional().describe("As in alertmanager.yml"),
    templates: z.array(z.string()).optional().describe("The text of each file of notification templates"),
  }),
  status: z.object(serverStatusFields),
  rules: SERVER_RULES,
  scale: true,
  columns: SERVER_COLUMNS,
});

export type Alertmanager = ObjectOf<typeof Alertmanager>;
