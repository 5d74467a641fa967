// Mends what a failed or interrupted run of helm left.
import { isApiError } from "../../../client/errors.ts";
import { Secret } from "../../../kinds/index.ts";
import { sameJson, type UnknownObject } from "../../../wire/object.ts";
import { writeYaml } from "../../../wire/yaml.ts";
import { Guard } from "./guard.ts";
import type { Session } from "./helm.ts";
import { isKept, remove } from "./hooks.ts";
import { decodeRelease, identityOf, objectsOf, type Release, type Revision, withRelease } from "./record.ts";
import type { Site } from "./site.ts";

/** Helm refuses to touch a release whose last revision seems under way. Only one reconcile of it runs at a time. */
export async function markFailed(site: Site, revision: Revision, good?: Release): Promise<void> {
  const secret = await site.ctx.client.get(Secret, revision.metadata.name);
  const release = decodeRelease(secret);
  const has = new Set(objectsOf(release).map((object) => identityOf(object, site.namespace)));
  // Helm 3 cannot roll back to an object that the failed revision meant to delete and had not yet.
  const undeleted = (good ? objectsOf(good) : []).filter(
    (object) => !has.has(identityOf(object, site.namespace)),
  );
  const { status } = release.info;
  if (status === "failed" && undeleted.length === 0) return;
  const info =
    status === "failed"
      ? release.info
      : { ...release.info, status: "failed", description: `Interrupted while ${status}` };
  const manifest =
    (release.manifest ?? "") + undeleted.map((object) => `\n---\n${writeYaml([object])}`).join("");
  await site.ctx.client.update(Secret, withRelease(secret, { ...release, info, manifest }));
}

export async function rollBack(
  site: Site,
  session: Session,
  latest: Revision,
  good: Revision,
): Promise<void> {
  await markFailed(site, latest, await site.read(good));
  const guard = new Guard(site, { history: await site.liveHistory(), inputs: good.inputs });
  await session.run("rollback", guard, String(good.number));
  site.ctx.event("RolledBack", `Rolled the release back to revision ${good.number}.`, "Warning");
}

/**
 * Helm's install only adds to what a failed one made, so a setting that broke it could never be taken out.
 * This replaces the objects that the new attempt renders differently, and deletes those that it drops.
 */
export async function undoFailedInstall(site: Site, failed: Release, next: Release): Promise<void> {
  const { client } = site.ctx;
  const wanted = new Map(objectsOf(next).map((object) => [identityOf(object, site.namespace), object]));
  for (const object of objectsOf(failed)) {
    const now = wanted.get(identityOf(object, site.namespace));
    const live = sameJson(now, object) ? undefined : await site.find(object);
    if (!live || !site.isInRelease(live.metadata)) continue;
    if (!now) {
      if (!isKept(live.metadata)) await remove(site, site.kindOf(object), live);
      continue;
    }
    const { labels, annotations } = site.helmMarks;
    const metadata = {
      ...live.metadata,
      labels: { ...now.metadata?.labels, ...labels },
      annotations: { ...now.metadata?.annotations, ...annotations },
    };
    const replacement: UnknownObject = { ...now, metadata };
    await client.update(site.kindOf(now), { ...replacement, metadata }).catch((error: unknown) => {
      // What cannot be replaced, such as a bound claim, may still take Helm's patch.
      if (!isApiError(error, 400, 422)) throw error;
    });
  }
}
