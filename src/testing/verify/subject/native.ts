import { rulesByPlace } from "../../../packaging/rbac.ts";
import { convertedKinds, hasWebhooks, type Operator } from "../../../runtime/operator.ts";
import { removeAbandoned } from "../../../webhooks/registration/abandoned.ts";
import { registeredName } from "../../../webhooks/registration/names.ts";
import type { TestCluster } from "../../cluster.ts";
import { crdsFor } from "../../crds.ts";
import { liveInProcess } from "./in-process.ts";
import type { Confinement, Identity, Subject } from "./subject.ts";

/** A Setpoint operator under its generated RBAC. It runs in this thread unless `launcher` says otherwise. */
export function nativeSubject(operator: Operator, launcher?: Subject["launcher"]): Subject {
  const confine = async (cluster: TestCluster, condition: string): Promise<Confinement> => {
    const webhooks = { condition };
    const { config: account } = await cluster.credentialsFor(operator, { webhooks });
    const name = registeredName(operator.name, undefined, condition);
    return { account, webhooks, clear: () => removeAbandoned(cluster.client, name) };
  };
  return {
    name: operator.name,
    native: true,
    installs: [operator],
    crds: crdsFor([operator]),
    parents: operator.controllers.map(({ kind }) => kind),
    exclusive: convertedKinds(operator).length > 0 ? "the operator converts between versions" : undefined,
    notes: [],
    async identify({ cluster }): Promise<Identity> {
      const { config } = await cluster.credentialsFor(operator);
      // The rules for registering webhooks are the test's, and no install has them.
      const places = rulesByPlace(operator, { namespace: config.namespace, webhooks: { skip: true } });
      return { account: config, grants: [...places].map(([namespace, rules]) => ({ namespace, rules })) };
    },
    confine: hasWebhooks(operator) ? confine : undefined,
    launcher:
      launcher ??
      (async (config, webhooks) => ({
        launch: () => liveInProcess(operator, config, webhooks),
        close: async () => {},
      })),
  };
}
