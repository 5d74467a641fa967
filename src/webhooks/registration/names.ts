import { childName, digest } from "../../wire/names.ts";

export const CONVERSION_PATH = "/convert";
export const PROBE_PATH = "/probe";
/** The port in the Pod. Its Service listens on 443. */
export const WEBHOOK_PORT = 9443;

export function serviceName(operator: string): string {
  return childName(operator, "webhook");
}

/** The Secret that the replicas behind a Service, or behind a URL, share. */
export function secretName(operator: string, url?: string): string {
  return `${operator}-webhook-keys${url ? `-${digest(new URL(url).hostname, 10)}` : ""}`;
}

/** The webhook configurations of an install. They are cluster-scoped, so two installs must not share a name. */
export function installedName(operator: string, home: string): string {
  return `${operator}.${home}`;
}

/** The configurations that a process outside the cluster registers. Copies that hear the same requests share them. */
export function registeredName(
  operator: string,
  scope: readonly string[] | undefined,
  condition?: string,
): string {
  const limits = [...[...new Set(scope)].sort(), ...(condition ? [condition] : [])];
  return `${operator}.url.${limits.length > 0 ? digest(limits.join(), 10) : "all"}`;
}

/** The PriorityClass that a probe makes in a dry run. */
export const PROBE_NAME = "setpoint-webhook-probe";
