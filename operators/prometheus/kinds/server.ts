// What a Prometheus and an Alertmanager have in common.
import { type Column, field, type Rule, type ScalePaths, z } from "setpoint";
import { imageOverride, podSettings } from "setpoint/stateful";

export function sizeField(): z.ZodString {
  return z
    .string()
    .max(16)
    .regex(/^[1-9]\d{0,5}(\.\d{1,3})?[MGT]i?$/);
}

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
  storage: z.object({
    size: sizeField().describe("Of each volume. Volumes grow to it, and never shrink"),
    maxSize: sizeField().optional().describe("Lets a volume grow to this as it fills"),
    className: z
      .string()
      .max(253)
      .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/)
      .optional()
      .describe("For volumes made from now on"),
  }),
  resources: field.resources().optional(),
  pod: podSettings().optional(),
});

type Shape = typeof server.shape;
type Storage = Shape["storage"]["shape"];

export type ServerSpec = z.output<typeof server> & { readonly version: string };

export function serverFields(defaults: { readonly replicas: number; readonly storage: string }): Omit<
  Shape,
  "replicas" | "storage"
> & {
  replicas: z.ZodDefault<Shape["replicas"]>;
  storage: z.ZodPrefault<z.ZodObject<Omit<Storage, "size"> & { size: z.ZodDefault<Storage["size"]> }>>;
} {
  const { replicas, storage } = server.shape;
  return {
    ...server.shape,
    replicas: replicas.default(defaults.replicas),
    storage: storage.extend({ size: storage.shape.size.default(defaults.storage) }).prefault({}),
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

export const SERVER_RULES: readonly Rule[] = [
  {
    rule: "self.metadata.name.size() <= 36 && self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
    message: "the name must start with a letter, have no dot and be at most 36 characters, to fit in labels",
  },
];

export const SERVER_SCALE: ScalePaths = {
  specReplicasPath: ".spec.replicas",
  statusReplicasPath: ".status.replicas",
  labelSelectorPath: ".status.selector",
};

export const SERVER_COLUMNS: readonly Column[] = [
  { name: "Version", jsonPath: ".status.version" },
  { name: "Replicas", jsonPath: ".status.readyReplicas" },
];
