import { resource, z } from "setpoint";

/** A Widget whose message names an app, and whose status counts the objects that have that app's label. */
export const Widget = resource({
  group: "bench.example.com",
  version: "v1",
  kind: "Widget",
  spec: z.object({ message: z.string(), size: z.int() }),
  status: z.object({ found: z.int() }),
});

export const APP = "app.kubernetes.io/name";
