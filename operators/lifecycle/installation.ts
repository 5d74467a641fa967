import { field, resource, z } from "setpoint";
import { SEVERITIES, waiverProblem } from "setpoint/lifecycle";

import { Source } from "./source.ts";

const name = (): z.ZodString => z.string().min(1).max(253);
const lines = (): z.ZodArray<z.ZodString> => z.array(z.string());

const auditWaiver = z
  .object({
    rule: name(),
    object: name().optional(),
    containing: name().optional(),
    reason: z.string().min(1),
  })
  .superRefine((waiver, ctx) => {
    const problem = waiverProblem(waiver);
    if (problem) ctx.addIssue({ code: "custom", message: problem });
  });

const plan = z.object({
  id: z.string().describe("Put it in spec.approved to approve exactly this"),
  action: z.string(),
  from: z.string().optional(),
  to: z.string(),
  source: z.string(),
  targets: lines(),
  objects: lines(),
  crdChanges: z.array(
    z.object({ id: z.string(), crd: z.string(), message: z.string(), verdict: z.string() }),
  ),
  newPermissions: lines(),
  warnings: lines(),
  blockers: z.array(z.object({ reason: z.string(), message: z.string() })),
});

export const Installation = resource({
  group: "lifecycle.setpoint.dev",
  version: "v1",
  kind: "Installation",
  description: "An operator from a Catalog, installed in this namespace and kept up to date.",
  spec: z.object({
    package: field.immutable(name().regex(/^\w[\w.+-]*$/)),
    serviceAccountName: name()
      .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/)
      .describe("The account that the manager acts as. Whoever sets the spec must be able to impersonate it"),
    catalog: name()
      .optional()
      .describe("By default the one that it was installed from, or the best that has it"),
    bundle: Source.extend({ digest: Source.shape.digest.unwrap() })
      .optional()
      .describe("One bundle, in place of what catalogs offer"),
    channel: name().optional(),
    version: name().optional().describe("A version or a range. Naming the previous version rolls back"),
    ignoreEdges: z.boolean().optional().describe("Allows any version, whatever the channel says may follow"),
    watchNamespaces: z
      .array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/))
      .max(200)
      .optional()
      .describe("The namespaces to watch; [] is all. By default all, or its own if the bundle cannot"),
    env: z.record(z.string(), z.string()).optional().describe("Variables for the operator's containers"),
    approval: z
      .enum(["NewPermissions", "Manual", "Automatic"])
      .default("NewPermissions")
      .describe("Which plans wait for approval: changes that gain permissions, all, or none"),
    approved: z.string().max(64).optional().describe("The id of the plan that may go ahead"),
    acceptedCrdChanges: z
      .array(name())
      .max(500)
      .optional()
      .describe("The ids of breaking CRD changes to accept"),
    audit: z
      .object({
        failOn: z.enum(SEVERITIES).default("high"),
        waivers: z.array(auditWaiver).max(200).optional(),
      })
      .optional()
      .describe("Installs only what has no audit finding of this severity or worse"),
    adopt: z.boolean().optional().describe("Takes over objects that exist and are no installation's"),
    timeout: field.duration().default("5m").describe("How long a change has to become healthy"),
    settle: field.duration().default("10s").describe("How long an upgrade must then stay healthy"),
    retry: z.int().min(0).optional().describe("Raise it to try again what was rolled back"),
    deletionPolicy: z
      .enum(["Retain", "Delete", "Orphan"])
      .default("Retain")
      .describe("Whether deleting this removes the operator, also its CRDs and their objects, or nothing"),
  }),
  status: z.object({
    version: z.string().describe("The last version that became healthy"),
    previousVersion: z.string(),
    plan: plan.describe("The change that waits"),
    dependencies: lines().describe("The Installations that it waits for"),
  }),
  columns: [
    { name: "Package", jsonPath: ".spec.package" },
    { name: "Version", jsonPath: ".status.version" },
    { name: "Updates", jsonPath: '.status.conditions[?(@.type=="UpToDate")].reason', type: "string" },
  ],
});
