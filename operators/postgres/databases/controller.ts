import { childName, controller, type StatusChange, TerminalError } from "setpoint";
import { Secret } from "setpoint/kinds";
import { PostgresCluster } from "../kinds/cluster.ts";
import { PostgresDatabase } from "../kinds/database.ts";
import { labelsOf, nameOf } from "../names.ts";
import { connectionOf } from "./connection.ts";
import { passwordsSchema } from "./passwords.ts";

type Outcome = NonNullable<StatusChange<typeof PostgresCluster>["databases"]>[number];

/** The cluster's controller does the work. This one shows the outcome, and hands out the Secret. */
export const databases = controller(PostgresDatabase, {
  owns: [Secret],
  reads: [PostgresCluster, Secret],
  async reconcile(database, ctx) {
    const { metadata, spec } = database;
    const cluster = await ctx.get(PostgresCluster, spec.cluster);
    if (!cluster) return ctx.waiting("ClusterMissing", `There is no PostgresCluster "${spec.cluster}" here.`);
    const { state = "Pending", message = "The primary has yet to make it." } =
      outcomeOf(database, cluster) ?? {};
    if (state === "Conflict") throw new TerminalError(state, message);
    const read = async (part: "passwords" | "server", key: string): Promise<string> =>
      Buffer.from(
        (await ctx.get(Secret, nameOf(spec.cluster, part)))?.data?.[key] ?? "",
        "base64",
      ).toString();
    const [passwords, ca] = [await read("passwords", "ledger.json"), await read("server", "ca.crt")];
    const owner =
      passwords &&
      passwordsSchema.parse(JSON.parse(passwords)).owners.find((each) => each.owner === spec.owner);
    const name = childName(metadata.name, "db");
    // A database that has had its Secret keeps up with the password, whatever else is amiss.
    if (owner && (state === "Ready" || database.status?.secret)) {
      const stringData = connectionOf(cluster.metadata, spec.name, owner, ca, ctx);
      await ctx.apply(Secret, { metadata: { name, labels: labelsOf(spec.cluster) }, stringData });
      ctx.status({ secret: name });
    }
    if (!owner || state !== "Ready") return ctx.waiting(state === "Failed" ? state : "Pending", message);
  },
  async finalize(database, ctx) {
    const cluster = await ctx.get(PostgresCluster, database.spec.cluster);
    if (database.spec.deletionPolicy === "Retain" || !cluster || cluster.metadata.deletionTimestamp) return;
    const { state, message = "The primary has yet to drop it." } = outcomeOf(database, cluster) ?? {};
    if (state !== "Dropped" && state !== "Conflict") return ctx.waiting("Dropping", message);
  },
});

function outcomeOf({ metadata }: PostgresDatabase, { status }: PostgresCluster): Outcome | undefined {
  return status?.databases?.find(
    ({ uid, generation }) => uid === metadata.uid && generation === metadata.generation,
  );
}
