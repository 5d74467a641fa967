import { setTimeout as sleep } from "node:timers/promises";
import { controller, operator } from "setpoint";
import { Widget } from "../counting-widget.ts";

const widgets = controller(Widget, {
  // At the default of 16, three replicas would measure a small machine's API server instead.
  concurrency: 4,
  async reconcile(_widget, { signal }) {
    await sleep(50, undefined, { signal });
  },
});

export default operator({ name: "slow-operator", controllers: [widgets] });
