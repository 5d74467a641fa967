import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import type { Client } from "../client/api.ts";
import { createClient, loadConfig } from "../client/index.ts";
import { Namespace, ServiceAccount } from "../kinds/index.ts";
import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import type { Kind } from "../schema/kind.ts";
import { removeAbandoned } from "../webhooks/registration/abandoned.ts";
import { registeredName } from "../webhooks/registration/names.ts";
import { Cleanup } from "./cleanup.ts";
import { Converter } from "./converter.ts";
import { crdsFor, FIELD_MANAGER, type Installable, ignore, kindsIn } from "./crds.ts";
import { type Credentials, grant, revoke } from "./credentials.ts";
import { type Faults, faultsOf } from "./faults/faults.ts";
import { machinesOf } from "./faults/machines.ts";
import { distinctKinds, dropFinalizers, InstalledCrds } from "./installed.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { type KubectlOptions, namedKubeconfig } from "./kubectl.ts";
import { type ControlPlaneOptions, startControlPlane } from "./plane/control-plane.ts";
import { type OwnedFolder, ownedFolder } from "./process.ts";
import { settingOf } from "./programs/find.ts";
import { type FaultProxy, type ProxyOptions, startProxy } from "./proxy/proxy.ts";
import { type RunOptions, runOperator, type TestOperator } from "./run.ts";

/** Which cluster to test on. Apart from `crds`, the control plane's options apply only if one is started. */
export interface TestClusterOptions extends Omit<ControlPlaneOptions, "audit">, KubectlOptions {}

/** A namespace for one test. */
export interface TestNamespace extends AsyncDisposable {
  readonly name: string;
  /** An administrator's client whose calls default to this namespace. */
  readonly client: Client;
  /** Runs an operator that watches this namespace alone, unless `namespaces` says otherwise. */
  readonly run: (operator: Operator, options?: RunOptions) => Promise<TestOperator>;
  /** Faults of real Pods, nodes and volumes. Those that last are released when the namespace goes. */
  readonly faults: Faults;
  /** Stops those operators and begins to delete the namespace. */
  dispose(): Promise<void>;
}

/** A real cluster, and what tests have made in it. */
export interface TestCluster extends Credentials, AsyncDisposable {
  /** An administrator's client. */
  readonly client: Client;
  /** Installs CRDs, and waits until they are served. */
  install(...things: readonly Installable[]): Promise<void>;
  /** Makes a new namespace. */
  namespace(): Promise<TestNamespace>;
  /** Installs the operator's CRDs, and starts it in this process under its generated RBAC. */
  readonly run: (operator: Operator, options?: RunOptions) => Promise<TestOperator>;
  /** A ServiceAccount with the operator's generated RBAC, already in force. */
  credentialsFor(
    operator: Operator,
    options?: Pick<RunOptions, "namespaces" | "webhooks">,
  ): Promise<Credentials>;
  /** Starts a fault proxy in front of the API server. */
  proxy(options?: ProxyOptions): Promise<FaultProxy>;
  /** Stops and removes everything that was made through this object. */
  stop(): Promise<void>;
}

/**
 * The cluster that `kubeconfig` or SETPOINT_TEST_KUBECONFIG names, or else a new control plane.
 * It is never the cluster that kubectl currently points at.
 */
export async function testCluster(options: TestClusterOptions = {}): Promise<TestCluster> {
  const named = namedKubeconfig(options);
  if (!named) {
    const plane = await startControlPlane(options);
    return prepare(attach(plane, plane.client, { throwaway: true, close: () => plane.stop() }), options);
  }
  const config = await loadConfig({ kubeconfig: named });
  const client = createClient(config);
  const ending = { throwaway: false, close: (): void => client.close() };
  return prepare(attach({ config, kubeconfig: resolve(named) }, client, ending), options);
}

async function prepare(cluster: TestCluster, options: TestClusterOptions): Promise<TestCluster> {
  try {
    await cluster.client.request({ path: "/version", signal: options.signal });
    await cluster.install(...(options.crds ?? []));
    return cluster;
  } catch (error) {
    // The first failure is the one that explains.
    await cluster.stop().catch(() => {});
    throw error;
  }
}

function attach(
  { config, kubeconfig }: Credentials,
  client: Client,
  { throwaway, close }: { readonly throwaway: boolean; readonly close: () => unknown },
): TestCluster {
  const id = randomBytes(4).toString("hex");
  const admin = client.derive({ fieldManager: FIELD_MANAGER });
  const crds = new InstalledCrds(client, id, throwaway);
  const converter = new Converter();
  const controlled: Kind[] = [];
  const accounts = new Map<string, Promise<Credentials>>();
  // Operators stop before anything that they use goes, in whatever order they were made.
  const [all, operators, made] = [
    new Cleanup("test cluster"),
    new Cleanup("test cluster"),
    new Cleanup("test cluster"),
  ];
  let home: Promise<OwnedFolder> | undefined;
  let serial = 0;
  /** What is in a throwaway cluster goes with it. */
  const inCluster = (step: () => unknown): void => made.add(() => (throwaway ? undefined : step()));
  all.add(close);
  all.add(() => converter.stop());
  all.add(() => made.run());
  all.add(() => converter.doom());
  all.add(() => operators.run());
  inCluster(() => crds.removeAll());

  const install = async (...things: readonly Installable[]): Promise<void> => {
    await made.during(async () => {
      const served = await converter.serve(kindsIn(things), crdsFor(things));
      await Promise.all(served.map((crd) => crds.install(crd)));
    });
  };

  const createNamespace = async (name: string): Promise<() => Promise<void>> => {
    await admin.create(Namespace, { metadata: { name } });
    let removed: Promise<void> | undefined;
    const remove = (): Promise<void> => {
      removed ??= (async () => {
        converter.doom(name);
        await admin.delete(Namespace, name).catch(ignore(404, 409));
        const kinds = distinctKinds([...crds.kinds, ...controlled]).filter((kind) => kind.namespaced);
        await Promise.all(kinds.map((kind) => dropFinalizers(admin, kind, name)));
      })();
      return removed;
    };
    inCluster(remove);
    return remove;
  };

  const credentialsFor: TestCluster["credentialsFor"] = (
    operator,
    { namespaces: scope, webhooks = {} } = {},
  ) =>
    made.during(async () => {
      const { rbacOf } = await import("../packaging/manifests.ts");
      const namespace = `test-${id}-operators`;
      home ??= (async () => {
        const folder = await ownedFolder();
        made.add(() => folder.remove());
        await createNamespace(namespace);
        return folder;
      })();
      const folder = await home;
      const key = JSON.stringify(rbacOf(operator, { namespace, scope, webhooks }));
      const create = async (): Promise<Credentials> => {
        const name = `${operator.name}-${++serial}`;
        const rbac = rbacOf(operator, { namespace, name, scope, webhooks });
        // Another process with these credentials may be killed before it can withdraw its webhooks.
        if (hasWebhooks(operator))
          inCluster(() =>
            removeAbandoned(admin, registeredName(operator.name, scope, webhooks.condition), webhooks.url),
          );
        inCluster(() => revoke(admin, rbac));
        const granted = await grant(admin, config, { namespace, name }, rbac);
        return { config: granted, kubeconfig: await writeKubeconfig(join(folder.path, name), granted) };
      };
      const account = accounts.get(key) ?? create();
      accounts.set(key, account);
      void account.catch(() => accounts.delete(key));
      return account;
    });

  const run = (operator: Operator, options: RunOptions, owner: Cleanup): Promise<TestOperator> =>
    owner.during(async () => {
      controlled.push(...operator.controllers.map((controller) => controller.kind));
      const [account] = await Promise.all([credentialsFor(operator, options), install(operator)]);
      // An operator that is still waiting for its caches must not hold up the clean-up.
      const signal = AbortSignal.any([owner.signal, ...(options.signal ? [options.signal] : [])]);
      const running = await runOperator(operator, account.config, { ...options, signal }, () =>
        run(operator, options, owner),
      );
      owner.add(() => running.stop());
      return running;
    });

  const namespace = (): Promise<TestNamespace> =>
    made.during(async () => {
      const name = `test-${id}-${++serial}`;
      const remove = await createNamespace(name);
      // Pods are refused until this exists, and the controller that makes it may lag.
      await admin
        .create(ServiceAccount, { metadata: { name: "default", namespace: name } })
        .catch(ignore(409));
      const inside = client.derive({ namespace: name });
      const own = new Cleanup("test namespace");
      operators.add(() => own.run());
      const dispose = (): Promise<void> =>
        own.run().finally(() => (made.signal.aborted ? undefined : remove()));
      return {
        name,
        client: inside,
        faults: faultsOf(
          inside,
          () => machinesOf(client, settingOf()),
          (step) => own.add(step),
        ),
        run: (operator, options) =>
          run(operator, { ...options, namespaces: options?.namespaces ?? [name] }, own),
        dispose,
        [Symbol.asyncDispose]: dispose,
      };
    });

  const proxy = (options?: ProxyOptions): Promise<FaultProxy> =>
    made.during(async () => {
      const started = await startProxy(config, options);
      made.add(() => started.stop());
      return started;
    });

  const stop = (): Promise<void> => all.run();
  return {
    kubeconfig,
    config,
    client,
    install,
    namespace,
    run: (operator, options = {}) => run(operator, options, operators),
    credentialsFor,
    proxy,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
