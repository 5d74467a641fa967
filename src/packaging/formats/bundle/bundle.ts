import { hasWebhooks, type Operator } from "../../../runtime/operator.ts";
import { conversionIn, withConversion } from "../../../webhooks/registration/configurations.ts";
import { SetpointError } from "../../../wire/errors.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { manifestsOf } from "../../manifests.ts";
import { type Install, installOf } from "../../manifests-options.ts";
import { boundRole, type Rule } from "../../rbac.ts";
import { type Files, NOTICE, nameOf, yamlFile } from "../files.ts";
import { withoutNamespace } from "./apis.ts";
import { type BundleRelease, csvOf } from "./csv.ts";
import { bundleRulesOf } from "./permissions.ts";
import { olmService, unexemptWebhooks } from "./webhooks.ts";

/** An OLM bundle, in the format registry+v1. OLM chooses the namespaces and issues the certificate. */
export function bundleOf(operator: Operator, options: Partial<Install>, release: BundleRelease): Files {
  const { name } = operator;
  if (hasWebhooks(operator) && !/^[a-z].{0,62}$/.test(olmService(operator))) {
    throw new SetpointError(
      `OLM cannot make the Service ${olmService(operator)}: give the operator a name of at most 55 characters that starts with a letter.`,
    );
  }
  const install = installOf(operator, { ...options, namespace: name, scope: undefined, certificates: "olm" });
  const objects = manifestsOf(operator, { ...install, only: ["deployment", "network"] });
  const crds = manifestsOf(operator, { ...install, only: ["crds"] }).map((crd) => converted(operator, crd));
  const deployment = objects.find(({ kind }) => kind === "Deployment") as UnknownObject;
  const rules = bundleRulesOf(operator);
  const others = [...objects.filter((object) => object !== deployment), ...homeRole(operator, rules.home)];
  const labels = labelsOf(name, release.channels);
  return {
    [`manifests/${name}.clusterserviceversion.yaml`]: yamlFile([
      csvOf(operator, { install, crds, deployment, rules }, release),
    ]),
    ...Object.fromEntries(
      [...crds, ...others.map(withoutNamespace)].map((object) => [
        `manifests/${nameOf(object)}.${object.kind.toLowerCase()}.yaml`,
        yamlFile([object]),
      ]),
    ),
    "metadata/annotations.yaml": yamlFile([{ annotations: labels }]),
    "bundle.Dockerfile": dockerfileOf(labels),
  };
}

/** What the bundle cannot say as exactly as the other formats do. */
export function bundleWarnings(operator: Operator): string[] {
  const { widened } = bundleRulesOf(operator);
  const { byNamespace, byName } = unexemptWebhooks(operator);
  return [
    ...widened.map(
      (namespace) =>
        `OLM cannot grant rights in ${namespace} alone, so the operator gets those in every namespace.`,
    ),
    ...byNamespace.map(
      ({ name }) =>
        `OLM cannot exempt the operator from the webhook "${name}", so the bundle installs only for other namespaces than its own.`,
    ),
    ...byName.map(
      ({ name, kind }) =>
        `OLM cannot exempt the operator's own ${kind.kind} from the webhook "${name}", so an upgrade needs a replica that answers.`,
    ),
  ];
}

/**
 * OLM writes the real namespace once the operator is installed. Until then calls must fail:
 * a CRD without a webhook would serve objects in the wrong version's shape.
 */
function converted(operator: Operator, crd: UnknownObject): UnknownObject {
  const service = conversionIn(crd)?.service;
  return service ? withConversion(crd, { service: { ...service, name: olmService(operator) } }) : crd;
}

/** In the CSV these rules would reach every target namespace, and so the Leases of nodes and other operators. */
function homeRole(operator: Operator, rules: readonly Rule[]): UnknownObject[] {
  const { name } = operator;
  const role = `${name}-leases`;
  return boundRole(operator, { namespace: name }, name, rules).map((object) => ({
    ...object,
    metadata: { ...object.metadata, name: role },
    ...(object.kind === "RoleBinding" && {
      roleRef: { ...(object.roleRef as object), name: role },
      // A subject with no namespace is in the binding's.
      subjects: [{ kind: "ServiceAccount", name }],
    }),
  }));
}

function labelsOf(name: string, channels: readonly string[]): Record<string, string> {
  const labels = {
    "mediatype.v1": "registry+v1",
    "manifests.v1": "manifests/",
    "metadata.v1": "metadata/",
    "package.v1": name,
    "channels.v1": channels.join(","),
    "channel.default.v1": channels[0] ?? "",
  };
  return Object.fromEntries(
    Object.entries(labels).map(([key, value]) => [`operators.operatorframework.io.bundle.${key}`, value]),
  );
}

function dockerfileOf(labels: Readonly<Record<string, string>>): string {
  const lines = Object.entries(labels).map(([key, value]) => `LABEL ${key}=${value}`);
  return `# ${NOTICE}\nFROM scratch\n\n${lines.join("\n")}\n\nCOPY manifests /manifests/\nCOPY metadata /metadata/\n`;
}
