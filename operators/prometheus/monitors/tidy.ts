// Takes a Prometheus's word off an object that it no longer selects, or that has outlived it.
import { type Context, controller, type Kind, only } from "setpoint";
import { isApiError } from "setpoint/client";
import { Namespace } from "setpoint/kinds";
import type { Binding, Monitor } from "../kinds/monitors.ts";
import { Prometheus } from "../kinds/prometheus.ts";
import { MONITOR_KINDS } from "./access.ts";
import { bindingsPatch, GROUP } from "./bindings.ts";
import { selects } from "./select.ts";

const READS = [Prometheus, only(Namespace)];
type Ctx = Pick<Context<Kind, never, (typeof READS)[number]>, "get">;

async function stands({ group, name, namespace }: Binding, object: Monitor, ctx: Ctx): Promise<boolean> {
  if (group !== GROUP) return true;
  try {
    const server = await ctx.get(Prometheus, name, { namespace });
    const home = server && (await ctx.get(Namespace, object.metadata.namespace ?? ""));
    return server !== undefined && selects(server, object, home?.metadata);
  } catch (error) {
    // Another installation of the operator wrote it.
    if ((error as { reason?: unknown }).reason === "NamespaceNotWatched") return true;
    throw error;
  }
}

export const tidiers = MONITOR_KINDS.map((kind) =>
  controller(kind, {
    reads: READS,
    otherNamespaces: "all",
    permissions: [{ kind, subresource: "status", verbs: ["patch"] }],
    async reconcile(object, ctx) {
      const bindings = object.status?.bindings ?? [];
      const standing: Binding[] = [];
      for (const each of bindings) if (await stands(each, object, ctx)) standing.push(each);
      if (standing.length === bindings.length) return;
      try {
        const patch = bindingsPatch(object, standing);
        await ctx.client.patch(kind, object.metadata.name, patch, { subresource: "status" });
      } catch (error) {
        // The change will bring another reconcile.
        if (!isApiError(error, 404, 409)) throw error;
      }
    },
  }),
);
