// What the helpers say, put together.
import { digestOf, type Piece } from "../exchange/bundle.ts";
import type { Health, Rejection } from "../exchange/report.ts";
import type { Server } from "../workload/observe.ts";
import type { Ctx } from "./context.ts";

/** The pieces that any server leaves out. A rejection stands until its piece changes, or that Pod says otherwise. */
export function rejectionsOf(servers: readonly Server[], pieces: readonly Piece[]): Rejection[] | undefined {
  // Where the whole was refused, the fault may not be the pieces'.
  const reports = servers.flatMap(({ lastReport: each }) =>
    each?.revision && each.state !== "Refused" ? [each] : [],
  );
  if (reports.length === 0) return undefined;
  const said = new Map(reports.flatMap(({ rejected }) => rejected).map((each) => [each.digest, each]));
  const ids = new Set([...said.values()].map(({ id }) => id));
  return pieces.flatMap((piece) => (ids.has(piece.id) && said.get(digestOf(piece))) || []);
}

/** Replicas scrape the same targets, so each shard is counted once, by its worst. */
export function reportHealth(servers: readonly Server[], ctx: Pick<Ctx, "status" | "condition">): void {
  const known = servers.flatMap(({ shard, report, pod }) =>
    report?.health && pod?.ready ? [{ shard, ...report.health }] : [],
  );
  const worst = new Map<number, Health>();
  for (const each of known) if (each.down > (worst.get(each.shard)?.down ?? -1)) worst.set(each.shard, each);
  if (worst.size === 0) {
    for (const type of ["TargetsUp", "SeriesSteady"])
      ctx.condition(type, { status: "Unknown", reason: "NoServer" });
    ctx.status({ targets: null, targetsDown: null, series: null });
    return;
  }
  const shards = [...worst.values()];
  const sum = (field: "targets" | "down" | "series"): number =>
    shards.reduce((total, each) => total + each[field], 0);
  ctx.status({ targets: sum("targets"), targetsDown: sum("down"), series: sum("series") });

  const examples = shards
    .flatMap((each) => each.examples)
    .slice(0, 3)
    .map(({ pool, instance, error }) => `${pool} at ${instance}: ${error}`);
  const message = `${sum("down")} of ${sum("targets")} are down. ${examples.join("; ")}`;
  ctx.condition(
    "TargetsUp",
    sum("down") > 0 ? { status: false, reason: "TargetsDown", message } : { status: true, reason: "AllUp" },
  );

  const growth = known.find((each) => each.growth)?.growth;
  const culprits = growth?.jobs.length ? ` Most came from: ${growth.jobs.join(", ")}.` : "";
  ctx.condition(
    "SeriesSteady",
    growth
      ? {
          status: false,
          reason: "SuddenGrowth",
          message: `Series grew from ${growth.from} to ${growth.to}.${culprits}`,
        }
      : { status: true, reason: "Steady" },
  );
}
