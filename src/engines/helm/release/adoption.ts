// Releases that someone else made under a resource's name.
import { Secret } from "../../../kinds/index.ts";
import { ADOPT_ANNOTATION } from "../../../runtime/children/marks.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { isRecord, sameJson } from "../../../wire/object.ts";
import { decodeText } from "../../../wire/text.ts";
import type { Session } from "./helm.ts";
import { INPUTS_ANNOTATION, type Release, type Revision } from "./record.ts";
import type { Site } from "./site.ts";

/** Why the resource may not have the release, or `undefined` if it may. */
export async function objectionTo(
  site: Site,
  session: Session,
  history: readonly Revision[],
): Promise<string | undefined> {
  const latest = history.at(-1);
  if (!latest || history.some(({ metadata }) => site.isLabelled(metadata))) return undefined;
  const { parent, blueprint, name, namespace } = site;
  const release = await site.read(latest);
  const { labels, annotations, ownerReferences = [] } = latest.metadata;
  const taken = `A Helm release "${name}" already exists`;
  if (release.chart.metadata.name !== blueprint.chart.name)
    return `${taken}, of the chart ${release.chart.metadata.name}. Give this ${parent.kind} another name.`;
  const other =
    labels?.["setpoint.dev/parent-kind"] ?? ownerReferences.find(({ kind }) => kind !== parent.kind)?.kind;
  if (annotations?.[ADOPT_ANNOTATION] === parent.metadata.uid) return undefined;
  const reported = parent.status?.deployedRelease;
  const isFromSdk =
    (isRecord(reported) && reported.name === name) ||
    ownerReferences.some(({ uid }) => uid === parent.metadata.uid);
  if (!other && (isFromSdk || hasValues(release, await session.values()))) return undefined;
  const command = `kubectl annotate secret ${latest.metadata.name} -n ${namespace} --overwrite ${ADOPT_ANNOTATION}=${parent.metadata.uid}`;
  return `${taken}, ${other ? `for a ${other}` : "with other values"}. Give this ${parent.kind} another name, or hand the release over: ${command}`;
}

/** Marks a deployed release as made from the present inputs, if it was. Then nothing restarts and no hook runs. */
export async function adoptUnchanged(site: Site, session: Session, latest: Revision): Promise<boolean> {
  if (latest.status !== "deployed" || latest.inputs !== undefined) return false;
  const release = await site.read(latest);
  if (!hasChart(release, site) || !hasValues(release, await session.values())) return false;
  const { name, resourceVersion } = latest.metadata;
  const annotations = { [INPUTS_ANNOTATION]: site.inputs };
  await site.ctx.client.patch(Secret, name, {
    metadata: { resourceVersion, labels: site.ctx.labels, annotations },
  });
  site.ctx.event("Adopted", `Adopted revision ${latest.number} of the release as it is.`);
  return true;
}

function hasValues({ config }: Release, values: object): boolean {
  return sameJson(asFloats(config ?? {}), asFloats(values));
}

/** Helm's record holds no subcharts, so their changes show only in the version. */
function hasChart({ chart: stored }: Release, { blueprint: { chart } }: Site): boolean {
  const textOf = (bytes: Uint8Array | undefined): string | undefined =>
    bytes && decodeText(Buffer.from(bytes).toString(), "");
  const templates = [...chart.files.keys()].filter(
    (name) => name.startsWith("templates/") && !name.includes("/."),
  );
  const storedTemplates = new Map(
    stored.templates?.map(({ name, data }) => [name, Buffer.from(data, "base64")]),
  );
  return (
    stored.metadata.version === chart.version &&
    storedTemplates.size === templates.length &&
    templates.every((name) => textOf(storedTemplates.get(name)) === textOf(chart.files.get(name))) &&
    holds(asFloats(stored.values ?? {}), asFloats(chart.parts[0].values))
  );
}

/** Helm adds the subcharts' defaults to those that it stores, and drops nulls. */
function holds(stored: unknown, written: unknown): boolean {
  if (!isRecord(stored) || !isRecord(written)) return sameJson(stored ?? null, written);
  return Object.entries(written).every(([key, value]) => holds(stored[key], value));
}

function asFloats(values: object): unknown {
  return JSON.parse(stringifyJson(values));
}
