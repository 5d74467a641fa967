import { controller, operator, resource, z } from "setpoint";
import { ConfigMap } from "setpoint/kinds";

export const Widget = resource({
  group: "bench.example.com",
  version: "v1",
  kind: "Widget",
  spec: z.object({ message: z.string(), size: z.int() }),
});

const widgets = controller(Widget, {
  owns: [ConfigMap],
  async reconcile({ metadata: { name }, spec }, ctx) {
    await ctx.apply(ConfigMap, {
      metadata: { name },
      data: { message: spec.message, size: String(spec.size) },
    });
  },
});

export default operator({ name: "widget-operator", controllers: [widgets] });
