import type { Client } from "../../../client/api.ts";
import { breakingChanges } from "../../../packaging/compatibility/compare.ts";
import { checkedCrd } from "../../../packaging/compatibility/read.ts";
import type { Bundle, Manifest } from "../../../packaging/olm/bundle.ts";
import { withConversionWebhook } from "../../../packaging/olm/serving.ts";
import type { KubeObject } from "../../../wire/object.ts";
import { isCrd, ownerName, ownerOf, refOf } from "../apply/marks.ts";
import { findObject } from "../apply/objects.ts";
import type { Site } from "../record/record.ts";
import { findingsOf, findingText } from "./crds.ts";

export type WayBack =
  { readonly bundle: Bundle; readonly kept: readonly string[] } | { readonly obstacle: string };

/**
 * The bundle to go back to. A CRD goes back too if that harms no stored object. Otherwise the newer one is kept,
 * as long as the older operator can work with it.
 */
export async function wayBack(client: Client, site: Site, older: Bundle, newer: Bundle): Promise<WayBack> {
  const manifests: Manifest[] = [];
  const kept: string[] = [];
  for (const manifest of older.manifests) {
    const { name } = refOf(manifest.object).metadata;
    const live = isCrd(manifest.object) ? await findObject(client, refOf(manifest.object)) : undefined;
    const wanted = withConversionWebhook(older, manifest.object, { namespace: site.namespace, targets: [] });
    const findings = live && ownerOf(live) === ownerName(site) ? await findingsOf(client, live, wanted) : [];
    const harm = findings.find(({ touches }) => touches);
    if (!live || !harm) {
      manifests.push(manifest);
      continue;
    }
    const later = newer.manifests.find(({ object }) => isCrd(object) && object.metadata?.name === name);
    if (!later || !suits(wanted, live))
      return {
        obstacle: `${older.version} cannot use the CRD ${name} as it is now, nor can that go back (${findingText(harm.finding)})`,
      };
    manifests.push(later);
    kept.push(name);
  }
  return { bundle: { ...older, manifests }, kept };
}

function suits(older: KubeObject, live: KubeObject): boolean {
  const [known, actual] = [checkedCrd(older, "The bundle"), checkedCrd(live, "The cluster")];
  const knowsAll = actual.spec.versions.every(({ name }) =>
    known.spec.versions.some((each) => each.name === name),
  );
  // It would be the older operator that converts.
  const converts =
    actual.spec.conversion?.strategy !== "Webhook" ||
    (knowsAll && known.spec.conversion?.strategy === "Webhook");
  return converts && breakingChanges([known], [actual]).length === 0;
}
