import { operator } from "setpoint";
import { alertmanagers } from "./alertmanager/controller.ts";
import { image } from "./image.ts";
import { tidiers } from "./monitors/tidy.ts";
import { prometheuses } from "./server/controller.ts";

export { Alertmanager } from "./kinds/alertmanager.ts";
export { PodMonitor, PrometheusRule, ServiceMonitor } from "./kinds/monitors.ts";
export { Prometheus } from "./kinds/prometheus.ts";

export default operator({
  name: "prometheus-operator",
  description:
    "Runs Prometheus and Alertmanager, configured from ServiceMonitors, PodMonitors and PrometheusRules.",
  capabilities: "Seamless Upgrades",
  controllers: [prometheuses, alertmanagers, ...tidiers],
  image,
});
