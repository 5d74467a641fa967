// Brings a release to its inputs.
import { Secret } from "../../../kinds/index.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { messageOf } from "../../../wire/errors.ts";
import { parseJson } from "../../../wire/json.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { credentialsDiffer, Generated, isSecretObject, secretValuesOf } from "./generated.ts";
import { Guard } from "./guard.ts";
import type { Session } from "./helm.ts";
import { remove } from "./hooks.ts";
import { hooksOf, lastGood, objectsOf, type Release, type Revision } from "./record.ts";
import { markFailed, rollBack, undoFailedInstall } from "./recovery.ts";
import type { Site } from "./site.ts";

export function isCurrent(site: Site, latest: Revision | undefined): boolean {
  return latest?.status === "deployed" && latest.inputs === site.inputs && site.isLabelled(latest.metadata);
}

/** Installs or upgrades, from whatever state a crash left. A failed upgrade is rolled back, and then thrown. */
export async function deploy(site: Site, session: Session, found: readonly Revision[]): Promise<void> {
  let history = found;
  const [latest, good] = [history.at(-1), lastGood(history)];
  if (latest && latest.status !== "deployed" && latest.status !== "uninstalled") {
    const resumes = latest.status === "pending-upgrade" && latest.inputs === site.inputs;
    if (!good || resumes) await markFailed(site, latest);
    else
      await rollBack(site, session, latest, good).catch((error: unknown) => {
        // New inputs may be just what mends a release that cannot go back.
        if (good.inputs === site.inputs || site.ctx.signal.aborted) throw error;
        site.ctx.log.warn("Could not roll back, so upgrading instead", { error: messageOf(error) });
      });
    history = await site.liveHistory();
    if (isCurrent(site, history.at(-1))) return;
  }
  if (good) return upgrade(site, session, history);
  // An install never trims its history.
  for (const revision of history.slice(0, -1)) await remove(site, Secret, revision);
  await session.run("install", guardFor(site, session, history));
  await demandDeployed(site, "InstallError");
  site.ctx.event("Installed", `Installed ${site.blueprint.chart.name} ${site.blueprint.chart.version}.`);
}

async function upgrade(site: Site, session: Session, history: readonly Revision[]): Promise<void> {
  try {
    await session.run("upgrade", guardFor(site, session, history));
    await demandDeployed(site, "UpgradeError");
  } catch (error) {
    const after = await site.liveHistory();
    const [latest, good] = [after.at(-1), lastGood(after)];
    if (!(error instanceof ReconcileError) || !latest || !good || latest.status === "deployed") throw error;
    const ending = await rollBack(site, session, latest, good).then(
      () => "The release was rolled back.",
      (failure: unknown) => `Then ${messageOf(failure)}`,
    );
    throw new ReconcileError(error.reason, `${error.message.replace(/\.?$/, ".")} ${ending}`);
  }
  site.ctx.event("Upgraded", `Upgraded to ${site.blueprint.chart.name} ${site.blueprint.chart.version}.`);
}

/** Helm can end well although its last write was refused. */
async function demandDeployed(site: Site, reason: string): Promise<void> {
  if (!isCurrent(site, (await site.liveHistory()).at(-1)))
    throw new ReconcileError(reason, "Helm could not record that the release is deployed.");
}

/** The release that the inputs would give, with nothing written. */
export async function preview(site: Site, session: Session, history: readonly Revision[]): Promise<Release> {
  const keep = (release: Release): Promise<Generated | undefined> =>
    generatedIn(site, session, history, release);
  return new Guard(site, { history, begin: keep }).admit(await dryRun(site, session, history));
}

async function dryRun(site: Site, session: Session, history: readonly Revision[]): Promise<Release> {
  const operation = lastGood(history) ? "upgrade" : "install";
  const printed = await session.run(
    operation,
    new Guard(site, { history }),
    "--dry-run=server",
    "--output=json",
  );
  return parseJson(printed.slice(printed.search(/^\{/m))) as Release;
}

function guardFor(site: Site, session: Session, history: readonly Revision[]): Guard {
  return new Guard(site, {
    history,
    inputs: site.inputs,
    async begin(release): Promise<Generated | undefined> {
      const generated = await generatedIn(site, session, history, release);
      const latest = history.at(-1);
      if (latest?.status === "failed" && !lastGood(history) && latest.inputs !== site.inputs)
        await undoFailedInstall(site, await site.read(latest), generated?.inRelease(release) ?? release);
      return generated;
    },
  });
}

/** It renders a second time only if the release would change a Secret's value. */
async function generatedIn(
  site: Site,
  session: Session,
  history: readonly Revision[],
  release: Release,
): Promise<Generated | undefined> {
  const secretsIn = (each: Release): UnknownObject[] =>
    [...objectsOf(each), ...hooksOf(each)].filter(isSecretObject);
  const secrets = secretsIn(release);
  if (!site.blueprint.keepsGenerated || secrets.length === 0) return undefined;
  const revisions = [...new Set([history.at(-1), lastGood(history)])].filter((each) => each !== undefined);
  const earlier = await Promise.all(revisions.map((revision) => site.read(revision)));
  // A Secret may have been kept from a release that is gone.
  const live = (await Promise.all(secrets.map((secret) => site.find(secret))))
    .filter((secret) => secret !== undefined)
    .filter(({ metadata }) => site.isInRelease(metadata) || site.isLabelled(metadata));
  const stored = secretValuesOf([...live, ...earlier.flatMap(secretsIn)], site.namespace);
  const first = secretValuesOf(secrets, site.namespace);
  if ([...first].every(([id, value]) => (stored.get(id) ?? value) === value)) return undefined;
  const second = secretValuesOf(secretsIn(await dryRun(site, session, history)), site.namespace);
  const renewsHashes = credentialsDiffer(earlier.at(-1)?.config, release.config);
  const generated = new Generated({ stored, first, second, renewsHashes });
  return generated.isEmpty ? undefined : generated;
}
