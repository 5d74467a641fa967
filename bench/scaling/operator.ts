import { controller, histogram, operator } from "setpoint";
import { ConfigMap } from "setpoint/kinds";
import { APP, Widget } from "../counting-widget.ts";

const listing = histogram({ name: "list_seconds", help: "Time to list by label.", buckets: [0.001] });

const widgets = controller(Widget, {
  reads: [ConfigMap],
  async reconcile({ spec }, ctx) {
    if (!(await ctx.get(ConfigMap, "shared"))) return ctx.waiting("SettingsMissing");
    const start = performance.now();
    const parts = await ctx.list(ConfigMap, { labels: { [APP]: spec.message } });
    ctx.metric(listing).observe((performance.now() - start) / 1000);
    ctx.status({ found: parts.length });
  },
});

export default operator({ name: "part-counter", controllers: [widgets] });
