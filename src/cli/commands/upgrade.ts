import type { Client } from "../../client/api.ts";
import { versionOf } from "../../lifecycle/catalog/versions.ts";
import { storedCandidate } from "../../lifecycle/install/plan/propose.ts";
import { activeRevision, type InstallRecord, rollbackTarget } from "../../lifecycle/install/record/record.ts";
import { readRecord } from "../../lifecycle/install/record/store.ts";
import { clusterFacts, requireDependentsServed, situationOf } from "../../lifecycle/install/situation.ts";
import type { Bundle } from "../../packaging/olm/bundle.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { withClient } from "../connect.ts";
import { Chooser } from "../install/choose.ts";
import { caughtUp, changeDirectly } from "../install/direct.ts";
import { bundleAt, type ChangeFlags, checkFlags, namespaceIn, settingsOf } from "../install/flags.ts";
import { amend, decide, follow } from "../install/follow.ts";
import { type Installation, installationFor, installationsIn, specOf } from "../install/installation.ts";
import { UsageError } from "../terminal.ts";

async function installed(
  client: Client,
  name: string,
  flags: ChangeFlags,
): Promise<{ record: InstallRecord; installation: Stored<Installation> | undefined }> {
  const namespace = namespaceIn(flags, client);
  const record = await readRecord(client, { namespace, package: name });
  const installation = installationFor(record, await installationsIn(client, namespace));
  if (installation || activeRevision(record)) return { record, installation };
  throw new SetpointError(
    `${name} is not installed in ${namespace}: see "setpoint list -A", or use "setpoint install".`,
  );
}

export async function upgrade(what: string, flags: ChangeFlags): Promise<void> {
  checkFlags(flags);
  const bundle = await bundleAt(what, flags);
  await withClient(flags, async (client) => {
    const { record, installation } = await installed(client, bundle?.package ?? what, flags);
    if (!installation) {
      if (flags.approval !== undefined)
        throw new UsageError('--approval is for the lifecycle manager: use "setpoint install --managed".');
      return upgradeDirectly(client, await caughtUp(client, record, flags), bundle, flags);
    }
    const [catalog, another] = flags.catalog ?? [];
    if (bundle || another || flags.skipDependencies || /[/:]/.test(catalog ?? "")) {
      throw new SetpointError(
        `The lifecycle manager upgrades ${record.package}, from one of its Catalogs: put the bundle there, or first run "setpoint uninstall ${record.package} --orphan".`,
      );
    }
    const fields = { ...specOf(flags, installation.spec), ...(catalog && { catalog }) };
    if (!flags.dryRun) {
      await amend(client, installation, fields);
      return follow(client, record.namespace, installation.metadata.name, "newest", flags);
    }
    const spec = { ...installation.spec, ...fields };
    if (record.proposed && !(flags.version ?? flags.channel ?? catalog))
      return decide(client, { ...installation, spec }, record, flags);
    const from = spec.catalog ?? activeRevision(record)?.catalog;
    const { channel, version, ignoreEdges } = spec;
    await upgradeDirectly(client, record, undefined, {
      ...flags,
      channel,
      version,
      ignoreEdges,
      catalog: from ? [from] : undefined,
    });
  });
}

async function upgradeDirectly(
  client: Client,
  given: InstallRecord,
  bundle: Bundle | undefined,
  flags: ChangeFlags,
): Promise<void> {
  const chooser = new Chooser(flags, client);
  for (let record = given; ; ) {
    const active = activeRevision(record);
    const situation = await situationOf(client, record);
    const facts = await clusterFacts(client, situation, settingsOf(flags).watchNamespaces);
    // A change that was left unfinished is the one to go on from, unless the bundle follows the version before it.
    const isAlternative =
      bundle && record.current && [bundle.replaces, ...bundle.skips].includes(record.current.release.name);
    const from = (isAlternative ? record.current : active)?.release;
    const chosen = await (bundle
      ? chooser.forBundle(bundle, facts, from)
      : chooser.forPackage(record.package, facts, from, record.manager ? undefined : active?.channel));
    const candidate = chosen.candidate ?? (active && (await storedCandidate(client, record, active)));
    if (!candidate) return;
    record = await changeDirectly(client, situation, { ...chosen, candidate }, chooser, {
      ...flags,
      wait: flags.wait || !!chosen.isStep,
      approve: record === given ? flags.approve : undefined,
    });
    if (!chosen.isStep || flags.dryRun) return;
  }
}

export async function rollback(name: string, flags: ChangeFlags): Promise<void> {
  checkFlags(flags);
  await withClient(flags, async (client) => {
    const { record: found, installation } = await installed(client, name, flags);
    const record = installation ? found : await caughtUp(client, found, flags);
    // One that was interrupted is carried on, and must not itself be undone.
    const begun = found.pending?.action === "rollback" ? found.pending.revision : undefined;
    const target = begun ?? rollbackTarget(record);
    if (!target)
      throw new SetpointError(
        `${name} has no previous version in ${record.namespace}: use "setpoint upgrade --ignore-edges" to choose one.`,
      );
    const { version } = target.release;
    if (!begun && versionOf(version).compare(activeRevision(record)?.release.version ?? version) > 0)
      throw new SetpointError(
        `${name} was rolled back from ${version} already: use "setpoint upgrade" to return to it.`,
      );
    if (installation && !flags.dryRun) {
      await amend(client, installation, { ...specOf(flags, installation.spec), version });
      return follow(client, record.namespace, installation.metadata.name, "ready", flags);
    }
    const situation = await situationOf(client, record);
    await requireDependentsServed(client, situation, target.release);
    const candidate = { ...(await storedCandidate(client, record, target)), isRollback: true };
    await changeDirectly(
      client,
      situation,
      { candidate, dependencies: [] },
      new Chooser(flags, client),
      flags,
    );
  });
}
