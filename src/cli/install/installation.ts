import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import {
  ClusterRole,
  ClusterRoleBinding,
  Namespace,
  Role,
  RoleBinding,
  ServiceAccount,
} from "../../kinds/index.ts";
import { accountLabels, accountName, accountRoles, type Managed } from "../../lifecycle/install/account.ts";
import type { InstallationSpec } from "../../lifecycle/install/managed.ts";
import type { Plan, Proposal } from "../../lifecycle/install/plan/plan.ts";
import { renderRevision } from "../../lifecycle/install/plan/propose.ts";
import { storedBundle } from "../../lifecycle/install/record/bundles.ts";
import type { InstallRecord, Site } from "../../lifecycle/install/record/record.ts";
import { bundleKind } from "../../packaging/olm/kinds.ts";
import { kind } from "../../schema/kind.ts";
import { childName } from "../../wire/names.ts";
import type { Condition, KubeObject, Stored, UnknownObject } from "../../wire/object.ts";
import { oneOf } from "../flags.ts";
import { APPROVALS, type ChangeFlags, settingsOf, timingOf } from "./flags.ts";

/** The lifecycle manager's kind, as far as the commands use it. */
export interface Installation extends KubeObject {
  readonly spec: InstallationSpec & {
    readonly timeout?: string;
    readonly settle?: string;
    readonly deletionPolicy?: string;
  };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly conditions?: readonly Condition[];
    readonly version?: string;
    readonly plan?: Plan;
    readonly dependencies?: readonly string[];
  };
}

export const Installation = kind<Installation>({
  apiVersion: "lifecycle.setpoint.dev/v1",
  kind: "Installation",
  plural: "installations",
  namespaced: true,
});

/** The Installations of a namespace or of all, or nothing if the cluster has no manager. */
export async function installationsIn(
  client: Client,
  namespace: string | undefined,
): Promise<Stored<Installation>[] | undefined> {
  try {
    return (await client.list(Installation, { namespace, allNamespaces: !namespace })).items;
  } catch (error) {
    if (isApiError(error, 404)) return undefined;
    throw error;
  }
}

export function installationFor(
  record: InstallRecord,
  all: readonly Stored<Installation>[] = [],
): Stored<Installation> | undefined {
  const matching = all.filter(
    ({ metadata, spec }) => metadata.namespace === record.namespace && spec.package === record.package,
  );
  return matching.find(({ metadata }) => metadata.name === record.manager) ?? matching[0];
}

/** The fields of a spec that the flags set. */
export function specOf(
  flags: ChangeFlags,
  old?: Pick<InstallationSpec, "env" | "acceptedCrdChanges" | "retry">,
): Partial<Installation["spec"]> {
  const { env, acceptedCrdChanges, ...settings } = settingsOf(flags, old?.env);
  const { timeout, settle } = timingOf(flags);
  const fields: Partial<Installation["spec"]> = {
    ...settings,
    channel: flags.channel,
    version: flags.version,
    env: flags.env && env,
    acceptedCrdChanges: acceptedCrdChanges && [
      ...new Set([...(old?.acceptedCrdChanges ?? []), ...acceptedCrdChanges]),
    ],
    ignoreEdges: flags.ignoreEdges,
    approval: flags.approval === undefined ? undefined : oneOf("--approval", flags.approval, APPROVALS),
    timeout: flags.timeout && `${timeout}ms`,
    settle: flags.settle && `${settle}ms`,
    retry: flags.retry ? (old?.retry ?? 0) + 1 : undefined,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

export function newInstallation(
  { namespace, package: name }: Site,
  spec: Partial<Installation["spec"]>,
): Installation & { metadata: { name: string } } {
  return {
    apiVersion: Installation.apiVersion,
    kind: Installation.kind,
    metadata: { name: childName(name), namespace },
    spec: { package: name, serviceAccountName: accountName(name), ...spec },
  };
}

/** An account, and the roles that let it manage these objects. */
export function accountObjects(site: Site, name: string, revisions: readonly Managed[]): UnknownObject[] {
  const metadata = { name, namespace: site.namespace, labels: accountLabels(site) };
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata, automountServiceAccountToken: false };
  return [...(name === accountName(site.package) ? [account] : []), ...accountRoles(site, name, revisions)];
}

/** As the user, who must hold them, gives the account the rights for what is installed and for what is proposed. */
export async function grant(
  client: Client,
  record: InstallRecord,
  account: string,
  proposal?: Proposal,
): Promise<void> {
  const all = proposal ? [proposal] : [];
  const recorded = [record.current ?? [], record.pending?.revision ?? []].flat();
  const stored = await Promise.all(
    recorded.map(async (revision) => ({ revision, bundle: await storedBundle(client, record, revision) })),
  );
  const revisions = [...all, ...stored].map(({ bundle, revision }) => ({
    ...revision,
    objects: renderRevision(record, bundle, revision).map(({ object }) => object),
  }));
  const { name, uid } = (await client.get(Namespace, record.namespace)).metadata;
  const objects = accountObjects(record, account, revisions);
  // Otherwise the rights would go to whoever next makes a namespace of this name.
  const ownerReferences = [{ apiVersion: "v1", kind: "Namespace", name, uid }];
  for (const object of objects)
    await client.apply(bundleKind(object), { ...object, metadata: { ...object.metadata, ownerReferences } });
  await deleteGranted(client, record, objects);
}

/** Deletes what `grant` made. The account stays while a dependency's Installation acts as it. */
export async function revoke(client: Client, site: Site, account: string): Promise<void> {
  await deleteGranted(client, site, []);
  const isUsed = (await installationsIn(client, site.namespace))?.some(
    ({ spec }) => spec.serviceAccountName === account,
  );
  const labels = {
    matchExpressions: Object.keys(accountLabels(site)).map((key) => ({ key, operator: "Exists" })),
  };
  if (!isUsed)
    await client.deleteAll(ServiceAccount, {
      namespace: site.namespace,
      labels,
      fields: `metadata.name=${account}`,
    });
}

async function deleteGranted(client: Client, site: Site, kept: readonly UnknownObject[]): Promise<void> {
  for (const each of [RoleBinding, Role, ClusterRoleBinding, ClusterRole]) {
    const { items } = await client.list(each, {
      allNamespaces: true,
      labels: accountLabels(site),
      metadataOnly: true,
    });
    for (const { name, namespace } of items.map(({ metadata }) => metadata))
      if (!kept.some((object) => object.kind === each.kind && object.metadata?.namespace === namespace))
        await client.delete(each, name, { namespace });
  }
}
