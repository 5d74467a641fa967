import { auditObjects, failing } from "../../../audit/index.ts";
import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import { accountOf } from "../../../packaging/olm/roles.ts";
import type { KubeObject, UnknownObject } from "../../../wire/object.ts";
import { type Release, releaseName } from "../../catalog/model.ts";
import { bundleRange, versionOf } from "../../catalog/versions.ts";
import { Unsatisfiable } from "../../resolve/request.ts";
import { ACCOUNT_PREFIX } from "../account.ts";
import type { Blocker, Settings } from "./plan.ts";

export async function serves(client: Client, api: Pick<KubeObject, "apiVersion" | "kind">): Promise<boolean> {
  // Asked directly, since the client's discovery remembers kinds that have since gone.
  const path = api.apiVersion.includes("/") ? "/apis/" : "/api/";
  try {
    const { resources } = await client.request<{ resources?: { kind: string }[] }>({
      path: path + api.apiVersion.split("/").map(encodeURIComponent).join("/"),
    });
    return resources?.some(({ kind }) => kind === api.kind) ?? false;
  } catch (error) {
    if (isApiError(error, 404)) return false;
    throw error;
  }
}

export function apiMissing(
  { name }: Bundle,
  { apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">,
): Blocker {
  const message = `${name} needs the API ${apiVersion} ${kind}, which this cluster lacks: choose a version of the operator that is made for this cluster.`;
  return { reason: "ApiMissing", message };
}

export async function nativeApiBlockers(client: Client, bundle: Bundle): Promise<Blocker[]> {
  const blockers: Blocker[] = [];
  for (const { group, version, kind } of bundle.csv.spec.nativeAPIs) {
    const api = { apiVersion: group ? `${group}/${version}` : version, kind };
    if (!(await serves(client, api))) blockers.push(apiMissing(bundle, api));
  }
  return blockers;
}

/** What no bundle may do, since it could then stop its own removal or act as its installer. */
export function overreachOf({ name, csv: { spec }, manifests }: Bundle): Blocker[] {
  const guarded = (group: string, resources: readonly string[]): boolean =>
    ["*", "operators.coreos.com", "lifecycle.setpoint.dev"].includes(group) ||
    (group === "admissionregistration.k8s.io" &&
      resources.some((each) => /^\*|webhookconfiguration/i.test(each)));
  const owned = spec.customresourcedefinitions.owned.map((crd) => crd.name);
  const groups = spec.webhookdefinitions
    .flatMap(({ rules }) => rules)
    .flatMap(({ apiGroups, resources }) =>
      // The manager's own bundle guards the kinds that it brings.
      apiGroups.filter(
        (group) =>
          guarded(group, resources) && !resources.every((each) => owned.includes(`${each}.${group}`)),
      ),
    );
  const accounts = spec.install.spec.deployments
    .map(accountOf)
    .filter((account) => account.startsWith(ACCOUNT_PREFIX));
  const reserved = manifests
    .flatMap(({ object: { metadata } }) => [
      metadata?.name,
      metadata?.annotations?.["kubernetes.io/service-account.name"],
    ])
    .filter((each) => /^setpoint(\.bundle\.|-installer[.:])/.test(each ?? ""));
  return [
    ...reserved.map((each) => `uses the name ${each}, which is kept for installers`),
    ...[...new Set(groups)].map(
      (group) => `has a webhook for the API group "${group}", which could block its own removal`,
    ),
    ...accounts.map((account) => `would run as ${account}, which is an installer's account`),
  ].map((problem) => ({ reason: "Refused", message: `${name} ${problem}: ask its authors to change that.` }));
}

export function auditBlockers(
  objects: readonly UnknownObject[],
  namespace: string,
  audit: Settings["audit"],
): Blocker[] {
  if (!audit) return [];
  return failing(auditObjects(objects, { namespace, waivers: audit.waivers }), audit.failOn).map(
    ({ rule, severity, object, message }) => ({
      reason: "AuditFailed",
      message: `The audit finds ${rule} (${severity}) in ${object}. ${message} Waive the rule, or choose another version.`,
    }),
  );
}

/** For a bundle that is in no catalog, its own CSV says which versions it may follow. */
export function requireEdge(current: Release, { name, version, replaces, skips, skipRange }: Bundle): void {
  if ([name, replaces, ...skips].includes(current.name)) return;
  const from = versionOf(current.version);
  const isNewer = versionOf(version).compare(from) > 0;
  if (isNewer && skipRange && bundleRange(skipRange)(from)) return;
  const remedy = isNewer ? "upgrade to the versions between first" : "roll back";
  throw new Unsatisfiable(
    `${name} does not replace or skip ${releaseName(current)}: ${remedy}, or ignore the edges (--ignore-edges) if you know the step to be safe.`,
  );
}
