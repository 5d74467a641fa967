import type { Client } from "../../../client/api.ts";
import { kind } from "../../../schema/kind.ts";
import { isRecord } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { ifServed, serve } from "../own-kinds.ts";
import type { Site } from "../record/record.ts";
import { packageLabels } from "./marks.ts";

/** OLM's kind, through which an operator says that it must not be upgraded now. */
export const OperatorCondition = kind({
  apiVersion: "operators.coreos.com/v2",
  kind: "OperatorCondition",
  plural: "operatorconditions",
  namespaced: true,
});

export const CONDITION_CRD = "operatorconditions.operators.coreos.com";

/** For a cluster without OLM. */
const VERSIONS = ["v1", "v2"].map((name) => ({ name, storage: name === "v2", subresources: { status: {} } }));

/** Makes the object that the variable OPERATOR_CONDITION_NAME names. From then on it is the operator's to write. */
export async function ensureCondition(client: Client, site: Site, name: string): Promise<void> {
  const { namespace } = site;
  if (await ifServed(client.get(OperatorCondition, name, { namespace }))) return;
  await serve(client, OperatorCondition, VERSIONS);
  const labels = packageLabels(site.package);
  await client.apply(
    OperatorCondition,
    { metadata: { name, namespace, labels }, spec: {} },
    { force: false },
  );
}

/** Deletes the conditions of every version but one. */
export async function sweepConditions(client: Client, site: Site, except: string = ""): Promise<void> {
  const labels = packageLabels(site.package);
  const fields = `metadata.name!=${except}`;
  await ifServed(client.deleteAll(OperatorCondition, { namespace: site.namespace, labels, fields }));
}

/** What the operator gives as its reason, if it has set Upgradeable=False and nobody has overridden that. */
export async function objectionOf(client: Client, site: Site, name: string): Promise<string | undefined> {
  const stored = await ifServed(client.get(OperatorCondition, name, { namespace: site.namespace }));
  const [spec, status] = [stored?.spec, stored?.status];
  const listed = (part: unknown, field: string): unknown => (isRecord(part) ? part[field] : []);
  const found = [listed(spec, "overrides"), listed(spec, "conditions"), listed(status, "conditions")]
    .flat()
    .filter(isRecord)
    .find(({ type }) => type === "Upgradeable");
  if (found?.status !== "False") return undefined;
  return oneLine(
    [found.reason, found.message].filter((part) => typeof part === "string" && part).join(": ") ||
      "no reason",
  );
}
