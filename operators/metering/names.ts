// These names and paths are stored in users' clusters and volumes, so none may change.
import type { Labels } from "setpoint";

export const PORT = 8080;
export const DATA_FOLDER = "/data";
export const KEY = "key";

/** Of its Deployment, Service, claim, account and Secret. */
export function meterName(meter: string): string {
  return `${meter}-meter`;
}

/** The account whose token the kubelets are shown. */
export function kubeletAccount(meter: string): string {
  return `${meter}-meter-kubelets`;
}

export function labelsOf(meter: string): Labels {
  return { "app.kubernetes.io/name": "meter", "app.kubernetes.io/instance": meter };
}
