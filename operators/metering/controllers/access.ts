import { mutation } from "setpoint";
import { Secret } from "setpoint/kinds";
import { Meter, MeterAccess } from "../kinds/meter.ts";
import { placeFor } from "./place.ts";

/** Admission is where the API server says who is asking, whatever their kind of login. */
export const access = mutation(MeterAccess, {
  reads: [Meter, Secret],
  otherNamespaces: "all",
  async mutate(draft, ctx) {
    if (!ctx.dryRun) return ctx.deny("A MeterAccess is never stored: create it as a dry run.");
    draft.spec = { ...(await placeFor({ user: ctx.user }, ctx)) };
  },
});
