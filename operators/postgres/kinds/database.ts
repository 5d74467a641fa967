import { field, type ObjectOf, resource, z } from "setpoint";
import { durationWithin } from "setpoint/stateful";

export const clusterName = z
  .string()
  .max(40)
  .regex(/^[a-z][-a-z0-9]*$/);

/** Any text will do, since it is always quoted. The server would cut a longer one short, and so confuse two. */
function identifier(reserved: string, what: string): z.ZodString {
  return field.rule(
    z.string().min(1).max(60),
    {
      rule: "size(bytes(self)) <= 60 && !self.matches('[[:cntrl:]]')",
      message: "must be at most 60 bytes, with no control character",
    },
    { rule: `!self.matches('${reserved}')`, message: `is reserved: choose another name for the ${what}` },
  );
}

export const databaseName = identifier("^(postgres|template[01])$", "database");
export const ownerName = identifier("^(postgres|public|none|pg_.*)$|~", "owner, with no ~");

/** What a cluster's own database and a PostgresDatabase have in common. */
export const databaseFields = {
  extensions: field
    .set(
      z
        .string()
        .min(1)
        .max(63)
        .regex(/^[-\w]+$/),
    )
    .max(50)
    .default([])
    .describe("They must be in the image. One that is taken off the list stays installed"),
  password: z
    .object({
      rotateEvery: durationWithin("1m", "87600h").optional(),
      rotation: z.string().max(100).optional().describe("Change it to rotate the password now"),
      grace: durationWithin("0s", "8760h")
        .default("1h")
        .describe("How long the last password goes on working"),
    })
    .prefault({}),
};

export const PostgresDatabase = resource({
  group: "postgres.setpoint.dev",
  version: "v1",
  kind: "PostgresDatabase",
  description: "A database of a PostgresCluster, with its owner and a Secret to connect with",
  spec: z.object({
    cluster: field.immutable(clusterName),
    name: field.immutable(databaseName),
    owner: ownerName.describe("A role, which is made if need be"),
    ...databaseFields,
    deletionPolicy: z
      .enum(["Retain", "Delete"])
      .default("Retain")
      .describe("For the data, when this resource goes"),
  }),
  status: z.object({ secret: z.string() }),
  columns: [
    { name: "Cluster", jsonPath: ".spec.cluster" },
    { name: "Database", jsonPath: ".spec.name" },
    { name: "Owner", jsonPath: ".spec.owner" },
    { name: "Secret", jsonPath: ".status.secret" },
  ],
});

export type PostgresDatabase = ObjectOf<typeof PostgresDatabase>;
