import { hasWebhooks, type Operator } from "../runtime/operator.ts";
import { CONFIGURATION_KINDS, entriesOf, typesOf } from "../webhooks/registration/configurations.ts";
import { installedName, serviceName } from "../webhooks/registration/names.ts";
import type { UnknownObject } from "../wire/object.ts";
import type { Install } from "./manifests-options.ts";
import { labelsOf, selectorOf } from "./rbac.ts";

/** The Secret, and the Certificate, that cert-manager keeps. */
export function mountedSecret({ name }: Operator): string {
  return `${name}-webhook-tls`;
}

/** Asks cert-manager, if it is the issuer, to keep the object's bundles. */
export function injected(
  operator: Operator,
  { namespace, certificates }: Install,
  object: UnknownObject,
): UnknownObject {
  if (certificates !== "cert-manager") return object;
  const from = { "cert-manager.io/inject-ca-from": `${namespace}/${mountedSecret(operator)}` };
  const annotations = { ...object.metadata?.annotations, ...from };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The Service and the configurations. They hold no bundle, so applying them again leaves it as it is. */
export function webhooksOf(operator: Operator, install: Install): UnknownObject[] {
  if (!hasWebhooks(operator)) return [];
  const { namespace, scope, certificates } = install;
  const labels = labelsOf(operator);
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: serviceName(operator.name), namespace, labels },
    spec: { selector: selectorOf(operator), ports: [{ name: "https", port: 443, targetPort: "webhook" }] },
  };
  const configurations = typesOf(operator).map((type) =>
    injected(operator, install, {
      apiVersion: CONFIGURATION_KINDS[type].apiVersion,
      kind: CONFIGURATION_KINDS[type].kind,
      metadata: { name: installedName(operator.name, namespace), labels },
      webhooks: entriesOf(operator, type, { home: namespace, scope }),
    }),
  );
  return [
    service,
    ...(certificates === "cert-manager" ? certificateOf(operator, namespace) : []),
    ...configurations,
  ];
}

/** A lasting CA between the two keeps the bundle the same when the serving certificate is renewed. */
function certificateOf(operator: Operator, namespace: string): UnknownObject[] {
  const object = (kind: string, name: string, spec: object): UnknownObject => ({
    apiVersion: "cert-manager.io/v1",
    kind,
    metadata: { name, namespace, labels: labelsOf(operator) },
    spec,
  });
  const [root, ca, serving] = [
    `${operator.name}-webhook-root`,
    `${operator.name}-webhook-ca`,
    mountedSecret(operator),
  ];
  return [
    object("Issuer", root, { selfSigned: {} }),
    object("Certificate", ca, {
      isCA: true,
      commonName: "setpoint-webhooks-ca",
      duration: "87600h",
      privateKey: { rotationPolicy: "Never" },
      secretName: ca,
      issuerRef: { name: root },
    }),
    object("Issuer", ca, { ca: { secretName: ca } }),
    object("Certificate", serving, {
      dnsNames: [`${serviceName(operator.name)}.${namespace}.svc`],
      secretName: serving,
      issuerRef: { name: ca },
    }),
  ];
}
