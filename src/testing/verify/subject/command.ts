import { rmSync } from "node:fs";
import { join } from "node:path";
import { environment } from "../../../client/environment.ts";
import type { ClusterConfig } from "../../../client/index.ts";
import { CRD, type Crd } from "../../crds.ts";
import { writeKubeconfig } from "../../kubeconfig.ts";
import { OwnedProcess, ownedFolder } from "../../process.ts";
import { CannotVerifyError } from "../names.ts";
import type { CommandOperator } from "../options.ts";
import { manifestsIn } from "./manifests.ts";
import { accountFor, isRbac } from "./roles.ts";
import type { Launcher, Life, Subject } from "./subject.ts";

/** Any program that finds its cluster through KUBECONFIG. */
export function commandSubject({ command, manifests }: CommandOperator): Subject {
  if (!command.trim()) throw new CannotVerifyError("The command is empty: give one that runs the operator.");
  const objects = manifestsIn(manifests);
  const crds = objects.filter(({ kind }) => kind === CRD.kind) as unknown as Crd[];
  const others = new Set(
    objects
      .filter((each) => ![CRD.kind, "Namespace"].includes(each.kind) && !isRbac(each))
      .map(({ kind }) => kind),
  );
  return {
    name: command,
    native: false,
    installs: crds,
    crds,
    parents: crds.map(({ spec }) => ({ group: spec.group, kind: spec.names.kind })),
    notes:
      others.size > 0
        ? [`Of the manifests, only CRDs, namespaces and RBAC were installed: no ${[...others].join(", ")}.`]
        : [],
    identify: (premises) => accountFor(objects, premises),
    launcher: (config) => launcherOf(command, config),
  };
}

async function launcherOf(command: string, config: ClusterConfig): Promise<Launcher> {
  const folder = await ownedFolder();
  const log = join(folder.path, "operator.log");
  const env = {
    ...environment(),
    KUBECONFIG: await writeKubeconfig(join(folder.path, "kubeconfig"), config),
    KUBECACHEDIR: join(folder.path, "cache"),
    // Inside a Pod, these would lead the operator past the proxy, to that Pod's cluster.
    KUBERNETES_SERVICE_HOST: undefined,
    KUBERNETES_SERVICE_PORT: undefined,
  };
  const launch = (): Life => {
    rmSync(log, { force: true });
    const child = new OwnedProcess("/bin/sh", ["-c", command], { log, env });
    let killed = false;
    const kill = async (): Promise<void> => {
      killed = true;
      // The whole group at once, or the shell's children would outlive it for a moment.
      if (child.isRunning && child.pid) process.kill(-child.pid, "SIGKILL");
      await child.stop();
    };
    const died = new Promise<string>((resolve) => {
      void child.ended.then(async (how) => {
        if (!killed) resolve(`it ended with ${how}${await child.lastLines(20).catch(() => "")}`);
      });
    });
    return { died, isBusy: async () => false, kill, stop: kill };
  };
  return { launch, close: () => folder.remove() };
}
