import { PriorityClass, Secret } from "../kinds/index.ts";
import type { Access } from "../runtime/access.ts";
import { convertedKinds, hasWebhooks, type Operator } from "../runtime/operator.ts";
import { resourceName } from "../schema/kind.ts";
import type { WebhookServing } from "./options.ts";
import { CONFIGURATION_KINDS, CRD, typesOf } from "./registration/configurations.ts";
import { installedName, PROBE_NAME, registeredName, secretName } from "./registration/names.ts";

const KEEP = ["get", "list", "watch", "patch"];

/** What keeping the certificate and the bundles asks of the server. Every rule is limited by name. */
export function servingAccess(
  operator: Operator,
  home: string,
  scope: readonly string[] | undefined,
  { service, certDir, url, skip, condition }: WebhookServing,
): Access[] {
  if (!hasWebhooks(operator) || certDir || skip) return [];
  const secret = { kind: Secret, verbs: [...KEEP, "create"], names: [secretName(operator.name, url)] };
  const common = [
    ...(service || url ? [{ ...secret, namespaces: [home] }] : []),
    ...convertedKinds(operator).map((kind) => ({ kind: CRD, verbs: KEEP, names: [resourceName(kind)] })),
  ];
  if (service) {
    const names = [installedName(operator.name, home)];
    return [
      ...common,
      ...typesOf(operator).map((type) => ({ kind: CONFIGURATION_KINDS[type], verbs: KEEP, names })),
    ];
  }
  const names = [registeredName(operator.name, scope, condition)];
  return [
    ...common,
    ...Object.values(CONFIGURATION_KINDS).map((kind) => ({
      kind,
      verbs: [...KEEP, "create", "delete"],
      names,
    })),
    { kind: PriorityClass, verbs: ["create", "patch"], names: [PROBE_NAME] },
  ];
}
