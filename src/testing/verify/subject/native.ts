import { rulesByPlace } from "../../../packaging/rbac.ts";
import { hasWebhooks, type Operator } from "../../../runtime/operator.ts";
import { crdsFor } from "../../crds.ts";
import { liveInProcess } from "./in-process.ts";
import type { Identity, Subject } from "./subject.ts";

/** A Setpoint operator under its generated RBAC. It runs in this thread unless `launcher` says otherwise. */
export function nativeSubject(operator: Operator, launcher?: Subject["launcher"]): Subject {
  return {
    name: operator.name,
    native: true,
    installs: [operator],
    crds: crdsFor([operator]),
    parents: operator.controllers.map(({ kind }) => kind),
    exclusive: hasWebhooks(operator) ? "the operator serves webhooks" : undefined,
    notes: [],
    async identify({ cluster }): Promise<Identity> {
      const { config } = await cluster.credentialsFor(operator);
      const places = rulesByPlace(operator, { namespace: config.namespace, webhooks: {} });
      return { account: config, grants: [...places].map(([namespace, rules]) => ({ namespace, rules })) };
    },
    launcher:
      launcher ??
      (async (config) => ({ launch: () => liveInProcess(operator, config), close: async () => {} })),
  };
}
