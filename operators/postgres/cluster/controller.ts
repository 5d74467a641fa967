import { controller, type Waiting } from "setpoint";
import { takeStep } from "setpoint/stateful";
import { tendDrill } from "../backup/drill.ts";
import { tendBackups } from "../backup/schedule.ts";
import { tendDatabases } from "../databases/declared.ts";
import { decide } from "../decide/decide.ts";
import { noted } from "../decide/notes.ts";
import { PostgresCluster } from "../kinds/cluster.ts";
import { perform } from "./act.ts";
import { ACCESS, type Ctx } from "./context.ts";
import { observe, type Sight } from "./observe.ts";
import { ledgerOf } from "./open-ledger.ts";
import { reportMetrics, reportStatus } from "./report.ts";
import { applyServices, equipAgents, issueCertificate } from "./surroundings.ts";
import { tendVolumes } from "./volumes.ts";

/** Observe, note, decide, act: one step for each reconcile, so a crash at any point loses nothing. */
export const clusters = controller(PostgresCluster, {
  ...ACCESS,
  async reconcile(cluster, ctx) {
    const ledger = await ledgerOf(cluster, ctx);
    const seen = await observe(cluster, ledger.value, ctx);
    const sight = { ...seen, state: noted(seen.state) };
    await ledger.write(sight.state.ledger);
    reportStatus(cluster, sight, ctx);

    // No fault in the rest, such as a Service's name being taken, may hold up a failover.
    const [fault] = await Promise.allSettled([tend(cluster, sight, ctx)]);
    const outcome = await takeStep(ctx, decide(sight.state), (act) =>
      perform(act, { ...sight, cluster, ledger, ctx }),
    );
    if (fault.status === "rejected") throw fault.reason;
    return outcome ?? fault.value;
  },
});

async function tend(cluster: PostgresCluster, sight: Sight, ctx: Ctx): Promise<Waiting | undefined> {
  const { state } = sight;
  const tls = await issueCertificate(cluster, state, ctx);
  const { databases, connect } = await tendDatabases(cluster, state, tls.ca, ctx);
  await equipAgents(state, { tls, databases }, ctx);
  await applyServices(state, ctx);
  const waiting = await connect();
  await tendVolumes(cluster, sight, ctx);
  const figures = { ...(await tendBackups(cluster, sight, ctx)), ...(await tendDrill(cluster, sight, ctx)) };
  reportMetrics(cluster, sight, figures, ctx);
  return waiting;
}
