// The cluster's part: gather the databases that are declared, keep their passwords, and tell how each fares.
import type { StatusChange, Waiting } from "setpoint";
import { Secret } from "setpoint/kinds";
import { openLedger } from "setpoint/stateful";
import { type Ctx, dataOptions } from "../cluster/context.ts";
import { primaryOf } from "../decide/facts.ts";
import type { State } from "../decide/state.ts";
import type { PostgresCluster } from "../kinds/cluster.ts";
import { PostgresDatabase } from "../kinds/database.ts";
import { type Database, digestOf } from "../messages.ts";
import { labelsOf, nameOf } from "../names.ts";
import { connectionOf } from "./connection.ts";
import { newOwner, type Owner, passwordsSchema, rotated, verifiersOf } from "./passwords.ts";

type Outcome = NonNullable<StatusChange<typeof PostgresCluster>["databases"]>[number];

interface Declared extends Pick<PostgresDatabase["spec"], "name" | "owner" | "extensions" | "password"> {
  readonly uid: string;
  readonly generation: number;
  readonly title: string;
  readonly drop: boolean;
}

interface Tended {
  readonly databases: readonly Database[];
  /** Writes the cluster's own Secret, and says if its own database is not ready. */
  readonly connect: () => Promise<Waiting | undefined>;
}

export async function tendDatabases(
  cluster: PostgresCluster,
  state: State,
  ca: string,
  ctx: Ctx,
): Promise<Tended> {
  const { name, now } = state;
  const declared = await declaredIn(cluster, ctx);
  // The oldest claim to a name holds it, and the oldest of an owner's says how its password rotates.
  const holders = declared.filter((one) => declared.find((each) => each.name === one.name) === one);
  const passwords = await openLedger(ctx, {
    name: nameOf(name, "passwords"),
    secret: true,
    labels: labelsOf(name),
    schema: passwordsSchema,
    initial: () => ({ format: 1 as const, owners: [] }),
    adopt: true,
    ...dataOptions(cluster),
  });
  const told = primaryOf(state).report?.databases ?? {};
  const briefed = ({ name, owner, extensions, drop }: Declared, own: Owner): Database => ({
    name,
    owner,
    extensions,
    verifiers: verifiersOf(own),
    ...(drop && { drop }),
  });

  const owners = new Map(passwords.value.owners.map((each) => [each.owner, each]));
  for (const first of holders.filter((one) => holders.find((each) => each.owner === one.owner) === one)) {
    const own = owners.get(first.owner) ?? newOwner(first.owner, first.password, now);
    const isApplied = holders.some(
      (each) => each.owner === first.owner && !each.drop && told[digestOf(briefed(each, own))] === "",
    );
    owners.set(first.owner, rotated(own, first.password, now, isApplied));
  }
  await passwords.write({ format: 1, owners: [...owners.values()] });

  const ownerOf = ({ owner }: Declared): Owner => owners.get(owner) as Owner;
  const outcomeOf = (one: Declared): Outcome => {
    const { uid, generation, drop } = one;
    const holder = holders.find((each) => each.name === one.name);
    if (holder !== one)
      return {
        uid,
        generation,
        state: "Conflict",
        message: `${holder?.title} declares that database already.`,
      };
    const problem = told[digestOf(briefed(one, ownerOf(one)))];
    // A failover, or a password that is on its way, leaves a database as it was.
    const earlier = cluster.status?.databases?.find(
      (each) => each.uid === uid && each.generation === generation && each.state === "Ready",
    );
    if (problem === undefined) return (!drop && earlier) || { uid, generation, state: "Pending" };
    return problem
      ? { uid, generation, state: "Failed", message: problem }
      : { uid, generation, state: drop ? "Dropped" : "Ready" };
  };
  const outcomes = declared.map(outcomeOf);
  ctx.status({ databases: outcomes, secret: nameOf(name, "app") });
  const [own] = declared as [Declared];
  return {
    databases: holders.map((each) => briefed(each, ownerOf(each))),
    async connect(): Promise<Waiting | undefined> {
      const stringData = connectionOf(cluster.metadata, own.name, ownerOf(own), ca, ctx);
      await ctx.apply(Secret, {
        metadata: { name: nameOf(name, "app"), labels: labelsOf(name) },
        stringData,
      });
      const [{ state: outcome, message = "The primary has yet to make it." }] = outcomes as [Outcome];
      return outcome === "Ready"
        ? undefined
        : { reason: `Database${outcome}`, message: `spec.database: ${message}` };
    },
  };
}

/** The cluster's own first, and then the oldest. */
async function declaredIn({ metadata, spec }: PostgresCluster, ctx: Ctx): Promise<Declared[]> {
  const others = (await ctx.list(PostgresDatabase))
    .filter((each) => each.spec.cluster === metadata.name)
    .sort((a, b) => Date.parse(a.metadata.creationTimestamp) - Date.parse(b.metadata.creationTimestamp))
    .map(({ metadata: { name, uid, generation = 0, deletionTimestamp }, spec: own }) => ({
      ...own,
      uid,
      generation,
      title: `The PostgresDatabase ${name}`,
      drop: deletionTimestamp !== undefined && own.deletionPolicy === "Delete",
    }));
  const { uid, generation = 0 } = metadata;
  return [
    { ...spec.database, uid, generation, title: "The cluster's spec.database", drop: false },
    ...others,
  ];
}
