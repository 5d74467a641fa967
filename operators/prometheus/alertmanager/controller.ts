import { controller } from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import { literal } from "setpoint/stateful";
import { Refusal } from "../config/refusal.ts";
import type { Bundle } from "../exchange/bundle.ts";
import { Alertmanager } from "../kinds/alertmanager.ts";
import { readSources, type SourceContext } from "../monitors/read-sources.ts";
import { baseName, DATA_FOLDER, PORTS, peersName } from "../names.ts";
import { WORKLOAD_ACCESS } from "../workload/access.ts";
import { runServers } from "../workload/run.ts";
import { removeOrphans } from "../workload/stateful-set.ts";
import { bundleOf, sourcesNeeded } from "./config.ts";

export const alertmanagers = controller(Alertmanager, {
  ...WORKLOAD_ACCESS,
  reads: [...WORKLOAD_ACCESS.reads, Secret, ConfigMap],
  async reconcile(alertmanager, ctx) {
    const made = await configure(alertmanager, ctx);
    const { outcome } = await runServers(alertmanager, ctx, {
      app: "alertmanager",
      image: `quay.io/prometheus/alertmanager:v${alertmanager.spec.version}`,
      service: baseName(alertmanager.metadata.name, "alertmanager"),
      args: argumentsOf(alertmanager),
      ports: [
        { name: "web", port: PORTS.alertmanager },
        { name: "mesh-tcp", port: PORTS.mesh },
        { name: "mesh-udp", port: PORTS.mesh, protocol: "UDP" },
      ],
      // The servers go on with what they have.
      bundle: made instanceof Refusal ? undefined : made,
    });
    if (!(made instanceof Refusal)) return outcome;
    ctx.condition("ConfigLoaded", { status: false, reason: made.reason, message: made.message });
    return ctx.waiting(made.reason, made.message);
  },
  finalize: (_, ctx) => removeOrphans(ctx),
});

async function configure(
  { metadata: { namespace = "" }, spec }: Alertmanager,
  ctx: SourceContext,
): Promise<Bundle | Refusal> {
  try {
    const { sources } = await readSources(sourcesNeeded(spec), namespace, ctx);
    return bundleOf(spec, namespace, sources);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** None depends on the number of replicas, so scaling restarts nothing. */
function argumentsOf({ metadata: { name, namespace }, spec }: Alertmanager): string[] {
  const [major = 0, minor = 0] = spec.version.split(".").map(Number);
  const mesh = `[$(POD_IP)]:${PORTS.mesh}`;
  return [
    `--storage.path=${DATA_FOLDER}`,
    `--data.retention=${spec.retention}`,
    `--web.listen-address=:${PORTS.alertmanager}`,
    "--web.route-prefix=/",
    ...(spec.externalUrl ? [literal(`--web.external-url=${spec.externalUrl}`)] : []),
    `--cluster.listen-address=${mesh}`,
    `--cluster.advertise-address=${mesh}`,
    `--cluster.peer=${peersName(name, "alertmanager")}.${namespace}.svc:${PORTS.mesh}`,
    // A lost peer's address is soon another Pod's, which may belong to another cluster.
    "--cluster.reconnect-timeout=5m",
    ...(major > 0 || minor >= 26 ? [`--cluster.label=${namespace}/${name}`] : []),
  ];
}
