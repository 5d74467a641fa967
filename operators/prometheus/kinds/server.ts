// What a Prometheus and an Alertmanager have in common.
import { type CelRule, type Column, field, z } from "setpoint";
import { imageOverride, nameRule, podSettings, volumeSettings } from "setpoint/stateful";

export function versionField(usual: string): z.ZodDefault<z.ZodString> {
  return z
    .string()
    .max(12)
    .regex(/^\d\.\d{1,3}\.\d{1,3}$/)
    .default(usual);
}

const server = z.object({
  replicas: z.int().min(0).max(10).describe("How many servers run side by side, each with a volume"),
  image: imageOverride(),
  storage: z.object(volumeSettings({ least: "1Mi", usual: "1Gi" })),
  resources: field.resources().optional(),
  pod: podSettings().optional(),
});

type Shape = typeof server.shape;

export type ServerSpec = z.output<typeof server> & { readonly version: string };

export function serverFields(defaults: { readonly replicas: number; readonly storage: string }): Omit<
  Shape,
  "replicas" | "storage"
> & {
  replicas: z.ZodDefault<Shape["replicas"]>;
  storage: z.ZodPrefault<Shape["storage"]>;
} {
  return {
    ...server.shape,
    replicas: server.shape.replicas.default(defaults.replicas),
    storage: z.object(volumeSettings({ least: "1Mi", usual: defaults.storage })).prefault({}),
  };
}

export const serverStatusFields = {
  replicas: z.int().describe("Pods in each shard"),
  readyReplicas: z.int().describe("Ready Pods in the shard that has fewest"),
  selector: z.string(),
  version: z.string().max(12).describe("The last that every Pod ran"),
  endpoint: z.string(),
  revision: z.string().describe("A hash of the configuration that the servers should have"),
  loadedRevision: z.string().describe("The last one that every ready server had loaded"),
  volumeSize: z.string().describe("The largest that a volume has been granted"),
};

export const SERVER_RULES: readonly CelRule[] = [nameRule(36)];

export const SERVER_COLUMNS: readonly Column[] = [
  { name: "Replicas", jsonPath: ".spec.replicas" },
  { name: "Healthy", jsonPath: ".status.readyReplicas" },
  { name: "Version", jsonPath: ".status.version" },
];
