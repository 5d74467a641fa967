import { field, resource, z } from "setpoint";
import { Source } from "./source.ts";

/** The one name of Secret that the manager may read, so that it needs no right to read any other. */
export const PULL_SECRET = "setpoint-catalog-pull";
/** On that Secret: the Catalogs that may use it, with commas between them. */
export const SHARED_WITH = "lifecycle.setpoint.dev/catalogs";

export const Catalog = resource({
  group: "lifecycle.setpoint.dev",
  version: "v1",
  kind: "Catalog",
  scope: "Cluster",
  description: "A file-based catalog, from which Installations take their packages.",
  spec: z.object({
    source: Source,
    priority: z.int32().default(0).describe("Of two catalogs that have a package, the higher is used"),
    interval: field.duration().default("15m").describe("How often to look for new content, at least 1s"),
    pullSecretNamespace: z
      .string()
      .max(63)
      .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
      .optional()
      .describe(`The namespace of the Secret ${PULL_SECRET}, with logins for the catalog and its bundles`),
  }),
  rules: [
    {
      rule: "self.metadata.name != 'builtin'",
      message: "commands use that name for Setpoint's own operators",
    },
    {
      rule: "has(self.spec.source.image) != has(self.spec.source.url)",
      message: "give either source.image or source.url",
    },
    {
      rule: "!has(self.spec.pullSecretNamespace) || !has(self.spec.source.insecure) || !self.spec.source.insecure",
      message: "logins are not sent without TLS: leave out source.insecure or pullSecretNamespace",
    },
  ],
  status: z.object({
    digest: z.string().describe("Of the content in use; put it in source.digest to pin it"),
    packages: z.int(),
    bundles: z.int(),
    problems: z.array(z.string()).describe("The first of the packages and files that were left out, and why"),
  }),
  columns: [
    { name: "Priority", jsonPath: ".spec.priority" },
    { name: "Packages", jsonPath: ".status.packages" },
    { name: "Digest", jsonPath: ".status.digest", priority: 1 },
  ],
});
