import { dirname } from "node:path";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { type ClusterConfig, createClient, loadConfig } from "../../client/index.ts";
import { Namespace } from "../../kinds/index.ts";
import { ruleProblemsOf } from "../../packaging/cel/check.ts";
import { applyCrd } from "../../packaging/install.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { type Crd, crdsFor, ignore, untilServed } from "../../testing/crds.ts";
import { grant, revoke } from "../../testing/credentials.ts";
import { writeKubeconfig } from "../../testing/kubeconfig.ts";
import { kubectlPath } from "../../testing/kubectl.ts";
import { type ControlPlane, startControlPlane } from "../../testing/plane/control-plane.ts";
import { type StandIn, standIn } from "../../testing/verify/world/stand-in.ts";
import { removeAbandoned } from "../../webhooks/registration/abandoned.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { Stored, UnknownObject } from "../../wire/object.ts";
import { shellWord } from "../../wire/text.ts";
import { lineOf } from "../commands/manifests-check.ts";
import { say } from "../terminal.ts";

export interface ClusterChoice {
  /** With neither of these two, `dev` starts a control plane of its own. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  /** On its own control plane. */
  readonly standIn?: boolean;
}

/** The cluster that `dev` works in, and the access that it has granted there. */
export class DevCluster {
  /** An administrator's client, whose calls end with the session. */
  readonly client: Client;
  readonly #admin: Client;
  readonly #config: ClusterConfig;
  readonly #plane: ControlPlane | undefined;
  #standIn: StandIn | undefined;
  #granted: readonly UnknownObject[] = [];
  #webhooks: { readonly name: string; readonly url: string | undefined } | undefined;

  static async open(
    { kubeconfig, context, namespace, standIn: isStandingIn = false }: ClusterChoice,
    signal: AbortSignal,
  ): Promise<DevCluster> {
    const plane = kubeconfig || context ? undefined : await startControlPlane({ progress: say, signal });
    const config = plane?.config ?? (await loadConfig({ kubeconfig, context }));
    const cluster = new DevCluster({ ...config, namespace: namespace ?? config.namespace }, plane, signal);
    try {
      const { client } = cluster;
      if (!(await client.find(Namespace, client.namespace).catch(ignore(403)))) {
        await client.create(Namespace, { metadata: { name: client.namespace } }).catch(ignore(403, 409));
      }
      if (plane && isStandingIn) cluster.#standIn = await standIn(cluster.#admin);
      if (plane) await explain(plane, isStandingIn, signal);
      else say(`Using the cluster at ${config.server}. The CRDs and samples will stay there afterwards.`);
      return cluster;
    } catch (error) {
      await cluster.close();
      throw error;
    }
  }

  private constructor(config: ClusterConfig, plane: ControlPlane | undefined, signal: AbortSignal) {
    this.#config = config;
    this.#plane = plane;
    this.#admin = createClient(config);
    this.client = this.#admin.derive({ signal, fieldManager: "setpoint-dev" });
  }

  /** On the user's own cluster, `borrowed` CRDs are left to their owners. */
  async install(own: readonly UnknownObject[], borrowed: readonly UnknownObject[]): Promise<void> {
    const crds = this.#plane ? [...own, ...borrowed] : own;
    try {
      for (const crd of crdsFor(crds))
        await untilServed(this.client, (await applyCrd(this.client, crd)) as Stored<Crd>);
    } catch (error) {
      if (!isApiError(error, 422)) throw error;
      // The server is the judge, but it does not say which field needs a bound.
      const problems = ruleProblemsOf(crds as unknown as AnyCrd[]);
      if (problems.length > 0 && /x-kubernetes-validations/.test(error.message))
        throw new SetpointError(`The API server refused a CEL rule. ${problems.map(lineOf).join(" ")}`);
      if (!this.#plane || !/immutable|storedVersions/.test(error.message)) throw error;
      throw new SetpointError(`${error.message}. Restart "setpoint dev" to begin with an empty cluster.`);
    }
  }

  /** Replaces what was granted with `rbac`, and writes a kubeconfig for its ServiceAccount. */
  async grant(rbac: readonly UnknownObject[], kubeconfig: string): Promise<string> {
    const keyOf = ({ kind, metadata }: UnknownObject): string =>
      [kind, metadata?.namespace, metadata?.name].join();
    const stale = this.#granted.filter((old) => !rbac.some((object) => keyOf(object) === keyOf(old)));
    await revoke(this.#admin, stale);
    this.#granted = rbac;
    const { name = "", namespace = "" } = rbac.find(({ kind }) => kind === "ServiceAccount")?.metadata ?? {};
    // Not cut short by Ctrl-C, or a role could land after the clean-up.
    return writeKubeconfig(kubeconfig, await grant(this.#admin, this.#config, { name, namespace }, rbac));
  }

  /** Removes what the last version left registered, as when it was killed, and notes the next one's name. */
  async expectWebhooks(name: string | undefined, url?: string): Promise<void> {
    if (this.#webhooks) await removeAbandoned(this.#admin, this.#webhooks.name, this.#webhooks.url);
    this.#webhooks = name === undefined ? undefined : { name, url };
  }

  async close(): Promise<void> {
    try {
      const plane = this.#plane;
      if (plane) await Promise.resolve(this.#standIn?.stop()).finally(() => plane.stop());
      else await Promise.all([revoke(this.#admin, this.#granted), this.expectWebhooks(undefined)]);
    } finally {
      this.#admin.close();
    }
  }
}

async function explain(
  { kubeconfig }: ControlPlane,
  isStandingIn: boolean,
  signal: AbortSignal,
): Promise<void> {
  const pods = isStandingIn ? "are marked ready, and run nothing" : "stay Pending (see --stand-in)";
  const path = await kubectlPath({ kubeconfig, progress: say, signal }).then(
    (kubectl) => ` PATH=${shellWord(dirname(kubectl))}:"$PATH"`,
    (error: unknown) => {
      signal.throwIfAborted();
      say(`warning: ${messageOf(error)}`);
      return "";
    },
  );
  say(
    "",
    `A local control plane is up. It has no nodes, so Pods ${pods}. To use kubectl with it:`,
    `  export KUBECONFIG=${shellWord(kubeconfig)}${path}`,
    "",
  );
}
