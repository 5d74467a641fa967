import { type ObjectOf, resource, z } from "setpoint";

const name = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/);

/** What one generation of the spec made of one commit. */
const Revision = z.object({
  commit: z.string(),
  generation: z.int(),
  secret: z.string().describe("Holds its objects"),
});

const Trial = Revision.extend({
  since: z.iso.datetime().optional().describe("When it was first applied"),
  failure: z.object({ reason: z.enum(["ApplyFailed", "Unhealthy"]), message: z.string() }).optional(),
});

export const GitSync = resource({
  group: "example.com",
  version: "v1",
  kind: "GitSync",
  spec: z.object({
    url: z
      .string()
      .max(1000)
      .regex(/^https?:\/\/[\w.:[\]-]+(\/[\w.~+%/-]*)?$/)
      .describe("An HTTP or HTTPS address, with no credentials in it"),
    ref: z
      .string()
      .max(250)
      .regex(/^\w[\w./+@-]*$/)
      .default("main")
      .describe("A branch or a tag"),
    path: z
      .string()
      .max(1000)
      .regex(/^\P{Cc}+$/u)
      .default(".")
      .describe("A folder of manifests, or a chart"),
    values: z.looseObject({}).optional().describe("For a chart"),
    credentials: name.optional().describe("A Secret with any of username, password and ca.crt"),
    serviceAccountName: name.describe("Reads the credentials, and applies the objects"),
    intervalSeconds: z.int().min(1).max(86_400).default(60).describe("Between looks for commits and drift"),
    timeoutSeconds: z.int().min(1).max(86_400).default(300).describe("For a new commit to become healthy"),
  }),
  status: z.object({
    commit: z.string().describe("The commit that is applied"),
    healthy: Revision.describe("The last revision that became healthy"),
    trial: Trial.describe("A newer revision, which is rolling out or has failed"),
    inventory: z.array(z.string()).describe("Every object that may have been made"),
  }),
  columns: [
    { name: "Ref", jsonPath: ".spec.ref" },
    { name: "Commit", jsonPath: ".status.commit" },
  ],
});

export type GitSync = ObjectOf<typeof GitSync>;
export type Revision = z.infer<typeof Revision>;
export type Trial = z.infer<typeof Trial>;
