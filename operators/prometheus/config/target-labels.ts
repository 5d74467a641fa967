// The port that an endpoint means, and the labels that dashboards and rules expect its targets to have.
import type { Endpoint, MonitorSpec } from "../kinds/monitor-specs.ts";
import { labelNameOf, type Role } from "./discovery.ts";
import { quote, refuse } from "./refusal.ts";
import { exactly } from "./regex.ts";
import type { Relabel } from "./relabel.ts";
import type { Translation } from "./translation.ts";
import { isLabelName } from "./values.ts";

const META = "__meta_kubernetes";

function copy(from: string, to: string): Relabel {
  return { source_labels: [`${META}_${from}`], regex: "(.+)", target_label: to };
}

export function constant(label: string, value: string): Relabel {
  return { target_label: label, replacement: value.replaceAll("$", () => "$$") };
}

function prefixOf(role: Role): string {
  return role === "endpoints" ? "endpoint" : role;
}

/** Keeps the endpoint's port, of Pods that have not ended. */
export function portRelabels(endpoint: Endpoint, role: Role, at: string): Relabel[] {
  const { port, portNumber, targetPort, filterRunning = true } = endpoint;
  const ended = { action: "drop", source_labels: [`${META}_pod_phase`], regex: "Failed|Succeeded" };
  const running = filterRunning ? [ended] : [];
  const wanted = port || portNumber || targetPort;
  if (!wanted) return running;
  if (!/^[-a-z0-9]{1,63}$/i.test(String(wanted)))
    refuse(
      "InvalidField",
      `${at}.${port ? "port" : "targetPort"}`,
      `is ${quote(String(wanted))}, which is not a port's name`,
    );
  const ofContainer = `pod_container_port_${typeof wanted === "number" ? "number" : "name"}`;
  const source = port && role !== "pod" ? `${prefixOf(role)}_port_name` : ofContainer;
  return [
    { action: "keep", source_labels: [`${META}_${source}`], regex: exactly(String(wanted)) },
    ...running,
  ];
}

export function endpointRelabels({ port, targetPort }: Endpoint): Relabel[] {
  const name = port || targetPort;
  return name ? [constant("endpoint", String(name))] : [];
}

export function standardRelabels(spec: MonitorSpec, role: Role, name: string, work: Translation): Relabel[] {
  const copied = (of: string, field: "targetLabels" | "podTargetLabels"): Relabel[] =>
    (spec[field] ?? []).map((key) => {
      const label = labelNameOf(key, `spec.${field}`);
      if (!isLabelName(label, work))
        refuse(
          "InvalidField",
          `spec.${field}`,
          `has ${quote(key)}, and a label's name cannot start with a digit`,
        );
      return copy(`${of}_label_${label}`, label);
    });
  const behind = (kind: string): Relabel => ({
    source_labels: ["kind", "name"].map((part) => `${META}_${prefixOf(role)}_address_target_${part}`),
    regex: `${kind};(.*)`,
    target_label: kind.toLowerCase(),
  });
  const isPod = role === "pod";
  // Upstream takes any text here, and falls back on the default when no such label exists.
  const jobLabel = spec.jobLabel?.replace(/\W/g, "_");
  return [
    // Upstream sets this, and some monitors' own relabelling reads it.
    { source_labels: ["job"], target_label: "__tmp_prometheus_job_name" },
    ...(isPod ? [] : [behind("Node"), behind("Pod"), copy("service_name", "service")]),
    copy("namespace", "namespace"),
    copy("pod_name", "pod"),
    copy("pod_container_name", "container"),
    ...copied("service", "targetLabels"),
    ...copied("pod", "podTargetLabels"),
    isPod ? constant("job", `${work.policy.namespace}/${name}`) : copy("service_name", "job"),
    ...(jobLabel ? [copy(`${isPod ? "pod" : "service"}_label_${jobLabel}`, "job")] : []),
  ];
}
