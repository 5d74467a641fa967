import { controller } from "setpoint";
import { takeStep } from "setpoint/stateful";
import { pruneBackups, scheduleBackups } from "../backup/schedule.ts";
import { decide } from "../decide/decide.ts";
import { noted } from "../decide/notes.ts";
import { EtcdCluster } from "../kinds/cluster.ts";
import { perform } from "./act.ts";
import { ACCESS } from "./context.ts";
import { observe } from "./observe.ts";
import { ledgerOf } from "./open-ledger.ts";
import { report } from "./report.ts";
import { applyServices, issueCertificates, tendVolumes } from "./surroundings.ts";

/** Observe, note, decide, act: one step for each reconcile, so a crash at any point loses nothing. */
export const clusters = controller(EtcdCluster, {
  ...ACCESS,
  // A defragmentation of 8 GiB takes minutes.
  timeout: "15m",
  async reconcile(cluster, ctx) {
    const ledger = await ledgerOf(cluster, ctx);
    const tls = await issueCertificates(cluster, ledger.value, ctx);
    const sight = await observe(cluster, ledger.value, tls, ctx);
    const state = noted(sight.state);
    await ledger.write(state.ledger);

    report(cluster, state, ctx);
    await applyServices(cluster, state, ctx);
    await tendVolumes(state, sight.claims, ctx);
    await scheduleBackups(cluster, state, sight.backups, ctx);
    await pruneBackups(state, sight.backups, ctx);
    return takeStep(ctx, decide(state), (act) => perform(act, { cluster, state, sight, ledger, ctx }));
  },
});
