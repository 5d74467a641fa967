import type { Operator } from "../../../runtime/operator.ts";
import { stringifyJson } from "../../../wire/json.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import type { Install } from "../../manifests-options.ts";
import { nameOf, type Release } from "../files.ts";
import { examplesOf, ownedOf, requiredOf } from "./apis.ts";
import type { BundleRules } from "./permissions.ts";
import { installModesOf, webhookDefinitionsOf } from "./webhooks.ts";

/** A release, and its place in a catalog. */
export interface BundleRelease extends Release {
  /** The version, or the name of the CSV, that this one upgrades. */
  readonly replaces?: string;
  /** Other versions that may upgrade straight to this one, such as ">=1.0.0 <1.4.0". */
  readonly skipRange?: string;
  /** The first is the default. */
  readonly channels: readonly string[];
  readonly samples: readonly UnknownObject[];
  readonly icon?: { readonly base64data: string; readonly mediatype: string };
}

/** What goes into the CSV from the manifests. */
export interface Contents {
  readonly install: Install;
  readonly crds: readonly UnknownObject[];
  readonly deployment: UnknownObject;
  readonly rules: BundleRules;
}

/** The oldest that the test kit runs. */
const OLDEST_KUBERNETES = "1.29.0";
const TARGETS = "OLM_TARGET_NAMESPACES";

export function csvOf(operator: Operator, contents: Contents, release: BundleRelease): UnknownObject {
  const { name } = operator;
  const { install, crds, deployment, rules } = contents;
  const { version, author, homepage, icon, replaces } = release;
  const description = operator.description ?? release.description ?? `The operator ${name}.`;
  const owned = ownedOf(crds);
  const granted = (some: readonly object[]): object[] => [{ serviceAccountName: name, rules: some }];
  const annotations = {
    "alm-examples": stringifyJson(examplesOf(owned, release.samples), 2),
    capabilities: operator.capabilities ?? "Basic Install",
    containerImage: install.image,
    description,
    "olm.skipRange": release.skipRange,
  };
  const strategy = {
    deployments: [
      { name: nameOf(deployment), label: deployment.metadata?.labels, spec: underOlm(deployment) },
    ],
    // Even with no rule, this is what has OLM make the ServiceAccount.
    permissions: granted(rules.targets),
    clusterPermissions: unlessEmpty(rules.cluster) && granted(rules.cluster),
  };
  return {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: { name: `${name}.v${version}`, annotations: annotations as Record<string, string> },
    spec: {
      displayName: name,
      description,
      version,
      replaces:
        replaces && (/^v?\d+\.\d+\.\d/.test(replaces) ? `${name}.v${replaces.replace(/^v/, "")}` : replaces),
      minKubeVersion: OLDEST_KUBERNETES,
      provider: { name: author?.name ?? name },
      maintainers: author?.email ? [author] : undefined,
      keywords: release.keywords,
      links: homepage && [{ name: "Home", url: homepage }],
      icon: icon && [icon],
      installModes: installModesOf(operator),
      customresourcedefinitions: { owned: unlessEmpty(owned), required: unlessEmpty(requiredOf(operator)) },
      install: { strategy: "deployment", spec: strategy },
      webhookdefinitions: unlessEmpty(webhookDefinitionsOf(operator)),
      relatedImages: relatedImagesOf(install),
    },
  };
}

function unlessEmpty<T>(items: readonly T[]): readonly T[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** What a mirror must copy: our image, and those that variables named by OLM's custom point at. */
function relatedImagesOf({ image, env }: Install): object[] {
  const others = Object.keys(env)
    .filter((name) => /^RELATED_IMAGE_./.test(name))
    .sort();
  return [
    { name: "setpoint-operator", image },
    ...others.map((name) => ({ name: name.replace("RELATED_IMAGE_", "").toLowerCase(), image: env[name] })),
  ];
}

/** The Deployment's spec, with the scope taken from the OperatorGroup. */
function underOlm(deployment: UnknownObject): object {
  type Pod = { securityContext: object; containers: { args: string[]; env: object[] }[] };
  const spec = deployment.spec as { template: { spec: Pod } };
  const pod = spec.template.spec;
  const fieldRef = { fieldPath: "metadata.annotations['olm.targetNamespaces']" };
  const containers = pod.containers.map((container) => ({
    ...container,
    args: [...container.args, `--olm-targets=$(${TARGETS})`],
    env: [...container.env, { name: TARGETS, valueFrom: { fieldRef } }],
  }));
  // OpenShift picks the user itself, and elsewhere the image names one.
  const securityContext = { ...pod.securityContext, runAsUser: undefined, runAsGroup: undefined };
  return { ...spec, template: { ...spec.template, spec: { ...pod, securityContext, containers } } };
}
