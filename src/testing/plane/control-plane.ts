import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import type { Client } from "../../client/api.ts";
import { type ClusterConfig, createClient } from "../../client/index.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { CRD, crdsFor, FIELD_MANAGER, type Installable, untilServed } from "../crds.ts";
import { writeKubeconfig } from "../kubeconfig.ts";
import { freePort, LOOPBACK } from "../ports.ts";
import { OwnedProcess, ownedFolder } from "../process.ts";
import { findPrograms, type ProgramOptions, settingOf } from "../programs/find.ts";
import { runCollector } from "./collector.ts";
import { apiServerFlags, controllerManagerFlags, ETCD_FLAGS, ETCD_SOCKET, writeFiles } from "./files.ts";
import { untilUp } from "./until-up.ts";

/** By default the API server spends a quarter of its time collecting a heap that is small. */
const GO_SETTINGS = { GOGC: "300", GOMEMLIMIT: `${Math.floor(totalmem() / 2 ** 20 / 4)}MiB` };

/** How to start a control plane. `signal` cancels the start, and has no effect afterwards. */
export interface ControlPlaneOptions extends ProgramOptions {
  /** Installed before the garbage collector starts. */
  readonly crds?: readonly Installable[];
  /** Keep the API server's audit log, at the Metadata level. */
  readonly audit?: boolean;
  /** Added after the kit's own flags, so they override them. */
  readonly apiServerFlags?: readonly string[];
}

/** A real etcd, kube-apiserver and kube-controller-manager on loopback, with no nodes. */
export interface ControlPlane extends AsyncDisposable {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly config: ClusterConfig;
  /** An administrator's client. */
  readonly client: Client;
  /** With `audit`, the path of the log: one JSON event a line. */
  readonly auditLog: string | undefined;
  /** Kills the API server, runs `whileDown`, and starts it again on the same port and data. */
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  /** Ends the programs and removes their data. */
  stop(): Promise<void>;
}

/** Starts a throwaway control plane, which ends no later than this process. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { audit = false, signal } = options;
  signal?.throwIfAborted();
  const crds = crdsFor(options.crds ?? []);
  const programs = await findPrograms(settingOf(options));
  const folder = await ownedFolder();
  const stopping = new AbortController();
  const processes = new Set<OwnedProcess>();
  const clients: Client[] = [];
  let collecting: Promise<void> | undefined;
  let stopped: Promise<void> | undefined;

  const launch = (name: string, program: string, flags: readonly string[]): OwnedProcess => {
    stopping.signal.throwIfAborted();
    const started = new OwnedProcess(program, flags, {
      cwd: folder.path,
      log: join(folder.path, `${name}.log`),
      env: GO_SETTINGS,
    });
    processes.add(started);
    void started.ended.then(() => processes.delete(started));
    return started;
  };
  const stop = (): Promise<void> => {
    stopped ??= (async () => {
      stopping.abort(new SetpointError("The control plane has been stopped: start another."));
      for (const client of clients) client.close();
      await Promise.all([collecting, ...[...processes].map((each) => each.stop())]);
      await folder.remove();
    })();
    return stopped;
  };

  try {
    const starting = AbortSignal.any([stopping.signal, ...(signal ? [signal] : [])]);
    options.progress?.("Starting etcd and kube-apiserver");
    const etcd = launch("etcd", programs.etcd.path, ETCD_FLAGS);
    const { ca, admin, controllers } = await writeFiles(folder.path);
    await untilUp([etcd], starting, () => existsSync(join(folder.path, ETCD_SOCKET)));

    const startApiServer = async (
      port: number,
      client: Client,
      cancel: AbortSignal,
    ): Promise<OwnedProcess> => {
      const flags = [
        ...apiServerFlags(port, programs.etcd.version, audit),
        ...(options.apiServerFlags ?? []),
      ];
      const server = launch("kube-apiserver", programs.apiServer, flags);
      await untilUp([etcd, server], cancel, (signal) => client.request({ path: "/readyz", signal }));
      return server;
    };
    const onFreePort = async (attempt = 1): Promise<[number, ClusterConfig, Client, OwnedProcess]> => {
      const port = await freePort();
      const config = { server: `https://${LOOPBACK}:${port}`, namespace: "default", ca, ...admin };
      const client = createClient(config);
      clients.push(client);
      try {
        return [port, config, client, await startApiServer(port, client, starting)];
      } catch (error) {
        if (attempt === 5 || !messageOf(error).includes(`${port}: bind: address already in use`)) throw error;
        return onFreePort(attempt + 1);
      }
    };
    const [port, config, client, firstServer] = await onFreePort();
    let server = firstServer;

    options.progress?.("Starting kube-controller-manager");
    await writeKubeconfig(join(folder.path, "controllers.kubeconfig"), { ...config, ...controllers });
    const manager = launch(
      "kube-controller-manager",
      programs.controllerManager,
      controllerManagerFlags("*,-garbagecollector"),
    );
    const installing = client.derive({ signal: starting, fieldManager: FIELD_MANAGER });
    const installed = await Promise.all(crds.map((crd) => installing.apply(CRD, crd)));
    await Promise.all(installed.map((crd) => untilServed(installing, crd)));
    const startCollector = (): OwnedProcess =>
      launch("garbage-collector", programs.controllerManager, controllerManagerFlags("garbagecollector"));
    collecting = runCollector(client, installed, startCollector, stopping.signal);
    // The controllers make this account, so it shows that they are at work.
    await untilUp([etcd, server, manager], starting, (signal) =>
      client.request({ path: "/api/v1/namespaces/default/serviceaccounts/default", signal }),
    );

    return {
      kubeconfig: await writeKubeconfig(join(folder.path, "kubeconfig"), config),
      config,
      client,
      auditLog: audit ? join(folder.path, "audit.log") : undefined,
      async restartApiServer(whileDown): Promise<void> {
        await server.stop();
        try {
          await whileDown?.();
        } finally {
          server = await startApiServer(port, client, stopping.signal);
        }
      },
      stop,
      [Symbol.asyncDispose]: stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
