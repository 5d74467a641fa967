import { controller, operator } from "setpoint";
import { Pod } from "setpoint/kinds";
import { APP, Widget } from "../counting-widget.ts";

const widgets = controller(Widget, {
  reads: [Pod],
  async reconcile({ spec }, ctx) {
    const pods = await ctx.list(Pod, { labels: { [APP]: spec.message } });
    ctx.status({ found: pods.filter((pod) => pod.spec?.nodeName && pod.status?.podIP).length });
  },
});

export default operator({ name: "pod-counter", controllers: [widgets] });
