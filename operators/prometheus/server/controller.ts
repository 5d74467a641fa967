import { controller, milliseconds } from "setpoint";
import { Node } from "setpoint/kinds";
import { Prometheus } from "../kinds/prometheus.ts";
import type { MonitorContext } from "../monitors/access.ts";
import { gather } from "../monitors/gather.ts";
import { reportVerdicts } from "../monitors/report.ts";
import { kubeletAccount, PORTS } from "../names.ts";
import { oldestVersion } from "../workload/observe.ts";
import { runServers } from "../workload/run.ts";
import { removeOrphans } from "../workload/stateful-set.ts";
import { argumentsOf, baseConfig } from "./base-config.ts";
import { ACCESS } from "./context.ts";
import { grant } from "./grants.ts";
import { kubeletsOf } from "./kubelets.ts";
import { outputsOf } from "./outputs.ts";
import { rejectionsOf, reportHealth } from "./reports.ts";

export const prometheuses = controller(Prometheus, {
  ...ACCESS,
  async reconcile(prometheus, ctx) {
    const { metadata, spec } = prometheus;
    // The compiler cannot see that a context with two projections serves for one with either.
    const forMonitors = ctx as typeof ctx & MonitorContext;
    const version = await oldestVersion(prometheus, ctx);
    const found = await gather(prometheus, { version, scrapeInterval: spec.scrapeInterval }, forMonitors);
    const outputs = await outputsOf(prometheus, version, ctx);
    const pieces = [...outputs.remoteWrites, ...found.fragments];
    const granted = await grant(prometheus, found, ctx);
    const kubelets = spec.kubelets.scrape ? kubeletsOf(await ctx.list(Node)) : undefined;
    const { servers, outcome } = await runServers(prometheus, ctx, {
      app: "prometheus",
      image: `quay.io/prometheus/prometheus:v${spec.version}`,
      service: metadata.name,
      args: argumentsOf(prometheus),
      ports: [{ name: "web", port: PORTS.prometheus }],
      shards: spec.shards,
      rules: granted.rules,
      bundle: {
        config: baseConfig(prometheus, version, outputs.alertmanagers, kubelets),
        pieces,
        shards: spec.shards,
        growth: { ...spec.seriesGrowth, window: milliseconds(spec.seriesGrowth.window) },
        tokenOf: spec.kubelets.scrape ? kubeletAccount(metadata.name) : undefined,
      },
    });

    reportHealth(servers, ctx);
    const rejected = rejectionsOf(servers, pieces);
    await reportVerdicts(prometheus, found, rejected, forMonitors);
    const faults = [
      ...granted.faults,
      ...outputs.faults,
      ...(rejected ?? [])
        .filter(({ id }) => outputs.remoteWrites.some((each) => each.id === id))
        .map(({ id, message }) => ({ reason: "RejectedByPrometheus", message: `${id}: ${message}` })),
    ];
    // A tenant's mistake leaves the resource ready, but this is its own spec that is not in force.
    const [fault] = faults;
    return fault ? ctx.waiting(fault.reason, faults.map(({ message }) => message).join(" ")) : outcome;
  },
  finalize: (_, ctx) => removeOrphans(ctx),
});
