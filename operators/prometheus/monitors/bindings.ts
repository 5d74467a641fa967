// A monitor's status: one binding for each Prometheus that has a problem with it, and none otherwise.
import type { Problem } from "../config/translate.ts";
import type { Binding, Monitor } from "../kinds/monitors.ts";

export const GROUP = "prometheus.setpoint.dev";

export interface Server {
  readonly name: string;
  readonly namespace?: string;
}

export function bindingOf({ status }: Monitor, { name, namespace }: Server): Binding | undefined {
  return status?.bindings?.find(
    (each) => each.group === GROUP && each.name === name && each.namespace === namespace,
  );
}

/** The bindings that say this, or `undefined` if the object's do already. */
export function rebound(
  object: Monitor,
  server: Server,
  problem: Problem | undefined,
  now: Date,
): Binding[] | undefined {
  const mine = bindingOf(object, server);
  const others = object.status?.bindings?.filter((each) => each !== mine) ?? [];
  if (!problem) return mine && others;
  const { reason, message } = problem;
  const wanted = {
    status: problem.refused ? "False" : "True",
    reason,
    message,
    observedGeneration: object.metadata.generation,
  };
  const before = mine?.conditions?.[0];
  if (Object.entries(wanted).every(([key, value]) => before?.[key as keyof typeof wanted] === value))
    return undefined;
  const lastTransitionTime =
    before?.status === wanted.status ? before.lastTransitionTime : now.toISOString().replace(/\.\d+/, "");
  const { name, namespace = "" } = server;
  const conditions = [{ type: "Accepted", ...wanted, lastTransitionTime }];
  return [...others, { group: GROUP, resource: "prometheuses", namespace, name, conditions }];
}

/** A merge patch of the status that fails if the object has changed, since it replaces the whole list. */
export function bindingsPatch(
  { metadata: { resourceVersion } }: Monitor,
  bindings: readonly Binding[],
): object {
  return { metadata: { resourceVersion }, status: { bindings: bindings.length > 0 ? bindings : null } };
}
