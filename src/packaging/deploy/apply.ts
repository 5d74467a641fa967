import type { Client } from "../../client/api.ts";
import { CustomResourceDefinition } from "../../kinds/index.ts";
import { installFallbacks } from "../../runtime/fallbacks.ts";
import type { Operator } from "../../runtime/operator.ts";
import type { AnyCrd } from "../../schema/openapi.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { breakingChanges, type Finding } from "../compatibility/compare.ts";
import { installCrds } from "../install.ts";
import { type ManifestOptions, manifestsOf } from "../manifests.ts";
import {
  DEPLOY_MANAGER,
  discard,
  installLabel,
  inventoryOf,
  isWebhookConfiguration,
  titleOf,
} from "./inventory.ts";
import { outwait, type Patience } from "./patience.ts";
import { preparationsFor, webhooksIn } from "./prepare.ts";
import { untilRolledOut } from "./rollout.ts";

/** What the operator's CRDs would break of those in the cluster. */
export async function breaksInCluster(client: Client, operator: Operator): Promise<Finding[]> {
  const next = manifestsOf(operator, { only: ["crds"] });
  const live = await Promise.all(
    next.map(({ metadata }) => client.find(CustomResourceDefinition, metadata?.name ?? "")),
  );
  return breakingChanges(live.filter(Boolean) as unknown as AnyCrd[], next as unknown as AnyCrd[]);
}

/** Installs or upgrades an operator, and waits until it runs. */
export async function deployOperator(
  given: Client,
  operator: Operator,
  options: ManifestOptions,
  patience: Patience,
): Promise<void> {
  const { namespace = operator.name } = options;
  const { progress } = patience;
  const client = given.derive({
    fieldManager: DEPLOY_MANAGER,
    onWarning: (text) => progress(`warning: ${text}`),
  });
  const all = manifestsOf(operator, options);
  const crds = all.filter(({ kind }) => kind === "CustomResourceDefinition");
  const homes = all.filter(({ kind }) => kind === "Namespace");
  const parts = all
    .filter((object) => !crds.includes(object) && !homes.includes(object))
    .map((object) => {
      const labels = { ...object.metadata?.labels, ...installLabel(operator, namespace) };
      return { ...object, metadata: { ...object.metadata, labels } };
    });
  const apply = async (objects: readonly UnknownObject[]): Promise<void> => {
    for (const object of objects) await client.applyObject(object);
  };

  // Its own ServiceMonitor may be of a kind that only it would install.
  if (options.serviceMonitor) await installFallbacks(client, operator);
  const preparations = await preparationsFor(client, [...crds, ...parts]);
  const untouched = [...homes, ...crds, ...parts].filter((object) => !preparations.has(object));
  await rehearse(client, untouched, namespace);
  const obsolete = (await inventoryOf(client, operator, namespace)).filter(
    ({ object }) => !parts.some((part) => titleOf(part) === titleOf(object)),
  );
  const prune = async (webhooks: boolean): Promise<void> => {
    for (const each of obsolete.filter(({ object }) => isWebhookConfiguration(object) === webhooks)) {
      progress(`Removing ${titleOf(each.object)}, which this version lacks`);
      await discard(client, each);
    }
  };

  progress(`Applying ${all.length} objects in namespace ${namespace}`);
  // A webhook is called only while there are replicas that know it.
  const configurations = parts.filter(isWebhookConfiguration);
  await prune(true);
  for (const prepare of preparations.values()) await prepare();
  await apply(homes);
  await installCrds(client, crds);
  await apply(parts.filter((part) => !isWebhookConfiguration(part)));
  await untilRolledOut(client.derive({ namespace }), operator.name, patience);
  await apply(configurations);
  await prune(false);
  const untrusted = await outwait(patience, () => lackingBundle(client, configurations));
  if (untrusted)
    throw new SetpointError(`After ${patience.timeout / 1000} s, ${untrusted}: see the log of its issuer.`);
}

/** Has the server judge every object that it can, so that a refusal comes before anything has changed. */
async function rehearse(client: Client, objects: readonly UnknownObject[], home: string): Promise<void> {
  for (const object of objects) {
    try {
      await client.applyObject(object, { dryRun: true });
    } catch (error) {
      // A dry run makes no namespace, and no role for a binding to name.
      const { status, message = "" } = error as {
        status?: { code: number; details?: { name?: string; kind?: string } };
        message?: string;
      };
      const notMadeYet = object.kind.endsWith("Binding") ? status?.details?.kind !== "namespaces" : false;
      if (status?.code === 404 && (status.details?.name === home || notMadeYet)) continue;
      if (!status) throw error;
      throw new SetpointError(
        `Nothing was changed, since the cluster refuses ${titleOf(object)}: ${message}`,
        { cause: error },
      );
    }
  }
}

async function lackingBundle(
  client: Client,
  configurations: readonly UnknownObject[],
): Promise<string | undefined> {
  for (const wanted of configurations) {
    if (
      webhooksIn(await client.find(await client.resolve(wanted), wanted.metadata?.name ?? "")).some(
        ({ clientConfig }) => !clientConfig.caBundle,
      )
    )
      return `${titleOf(wanted)} has no CA bundle`;
  }
  return undefined;
}
