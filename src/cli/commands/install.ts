import { existsSync } from "node:fs";
import type { Client } from "../../client/api.ts";
import { releaseOf } from "../../lifecycle/catalog/render.ts";
import { requestedRange, versionOf } from "../../lifecycle/catalog/versions.ts";
import { accountName } from "../../lifecycle/install/account.ts";
import { newPermissionsOf } from "../../lifecycle/install/plan/baseline.ts";
import { auditBlockers, overreachOf } from "../../lifecycle/install/plan/checks.ts";
import { type Candidate, storedCandidate } from "../../lifecycle/install/plan/propose.ts";
import { activeRevision, type InstallRecord } from "../../lifecycle/install/record/record.ts";
import { readRecord } from "../../lifecycle/install/record/store.ts";
import { clusterFacts, situationOf } from "../../lifecycle/install/situation.ts";
import type { Bundle } from "../../packaging/olm/bundle.ts";
import { targetsOf } from "../../packaging/olm/modes.ts";
import { renderBundle } from "../../packaging/olm/render.ts";
import { conditionOf } from "../../wire/conditions.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { BUILTIN } from "../catalog/flags.ts";
import { catalogsIn } from "../catalog/gather.ts";
import { withClient } from "../connect.ts";
import { Chooser } from "../install/choose.ts";
import { caughtUp, changeDirectly, ensureNamespace } from "../install/direct.ts";
import { bundleAt, type ChangeFlags, checkFlags, namespaceIn, settingsOf } from "../install/flags.ts";
import { amend, follow } from "../install/follow.ts";
import {
  accountObjects,
  grant,
  Installation,
  installationFor,
  installationsIn,
  newInstallation,
  specOf,
} from "../install/installation.ts";
import { outputOf, printData } from "../output.ts";
import { say, UsageError } from "../terminal.ts";
import { removeInstallation } from "./uninstall.ts";

export async function install(what: string, flags: ChangeFlags): Promise<void> {
  checkFlags(flags);
  const bundle = await bundleAt(what, flags);
  if (flags.dryRun) return printObjects(what, bundle, flags);
  await withClient(flags, async (client) => {
    const site = { namespace: namespaceIn(flags, client), package: bundle?.package ?? what };
    const all = await installationsIn(client, site.namespace);
    if (flags.managed && !all)
      throw new SetpointError(
        'The cluster has no lifecycle manager: run "setpoint install lifecycle -n lifecycle" first.',
      );
    const found = await readRecord(client, site);
    const existing = installationFor(found, all);
    const record = existing ? found : await caughtUp(client, found, flags);
    requireSameVersion(record, bundle, flags);
    if (existing && bundle && !record.current)
      throw new SetpointError(
        `The Installation ${existing.metadata.name} is installing ${site.package} in ${site.namespace}: uninstall that first, or name the package.`,
      );
    if (existing) return manage(client, record, existing, {}, flags);

    const { catalog, isManagers } =
      all && !bundle ? await managersCatalog(client, flags) : { isManagers: false };
    if (isManagers && !flags.unmanaged && (flags.managed || !record.current))
      return manage(client, record, undefined, { catalog }, flags);
    if (flags.approval !== undefined && !flags.managed)
      throw new UsageError("--approval is for the lifecycle manager: add --managed.");
    const installed = await installDirectly(client, record, bundle, flags);
    if (flags.managed) await manage(client, installed, undefined, {}, flags);
  });
}

function requireSameVersion(
  { current, namespace, package: name }: InstallRecord,
  bundle: Bundle | undefined,
  flags: ChangeFlags,
): void {
  if (!current) return;
  const { version } = current.release;
  if (
    bundle
      ? bundle.name === current.release.name
      : !flags.version || requestedRange(flags.version)(versionOf(version))
  )
    return;
  throw new SetpointError(
    `${name} ${version} is installed in ${namespace}: use "setpoint upgrade" to change its version.`,
  );
}

/** Whether the flags choose from the Catalogs that the manager has, and the one that they name. */
async function managersCatalog(
  client: Client,
  { catalog: given = [] }: ChangeFlags,
): Promise<{ isManagers: boolean; catalog?: string }> {
  const names = (await catalogsIn(client)).map(({ metadata }) => metadata.name);
  const [catalog, another] = given;
  if (catalog === undefined) return { isManagers: names.length > 0 };
  return {
    isManagers: !another && catalog !== BUILTIN && names.includes(catalog) && !existsSync(catalog),
    catalog,
  };
}

async function installDirectly(
  client: Client,
  record: InstallRecord,
  bundle: Bundle | undefined,
  flags: ChangeFlags,
): Promise<InstallRecord> {
  const chooser = new Chooser({ ...flags, ignoreEdges: true }, client);
  const situation = await situationOf(client, record);
  const facts = await clusterFacts(client, situation, settingsOf(flags).watchNamespaces);
  const { candidate, dependencies } = bundle
    ? await chooser.forBundle(bundle, facts, record.current?.release)
    : record.current
      ? {
          candidate: await storedCandidate(client, record, activeRevision(record) ?? record.current),
          dependencies: [],
        }
      : await chooser.forPackage(record.package, facts, undefined);
  return candidate ? changeDirectly(client, situation, { candidate, dependencies }, chooser, flags) : record;
}

async function manage(
  client: Client,
  record: InstallRecord,
  existing: Stored<Installation> | undefined,
  { catalog }: { catalog?: string | undefined },
  flags: ChangeFlags,
): Promise<void> {
  const { namespace } = record;
  if (flags.skipDependencies)
    throw new UsageError("The lifecycle manager cannot skip dependencies: add --unmanaged.");
  const active = activeRevision(record);
  // Taking over must itself change nothing.
  const kept = active && { version: active.release.version, env: active.env };
  const wanted = existing ?? newInstallation(record, { catalog, ...kept, ...specOf(flags, kept) });
  await ensureNamespace(client, namespace);
  if (existing) await amend(client, existing, specOf(flags, existing.spec));
  else await client.create(Installation, wanted, { dryRun: true });
  const account = wanted.spec.serviceAccountName;
  const lacksRights = existing && !existing.status?.plan && conditionOf(existing, "Ready")?.status !== "True";
  if (!existing || (lacksRights && /forbidden/i.test(conditionOf(existing, "Ready")?.message ?? ""))) {
    const unseen = await newPermissionsOf(client, record, []);
    if (!flags.yes && (unseen.length > 0 || account !== accountName(record.package))) {
      say(...unseen);
      throw new SetpointError(
        `This would give the ServiceAccount ${account} an installer's rights${unseen.length > 0 ? ", and those above" : ""}: pass --yes if you mean that.`,
      );
    }
    await grant(client, record, account);
  }
  if (!existing) await client.create(Installation, wanted);
  try {
    await follow(client, namespace, wanted.metadata.name, "ready", {
      ...flags,
      madeAccount: existing ? undefined : account,
    });
  } catch (error) {
    const made = existing ? undefined : await client.find(Installation, wanted.metadata.name, { namespace });
    const reason =
      made && !activeRevision(await readRecord(client, record)) && conditionOf(made, "Ready")?.reason;
    if (made && reason === "Unsatisfiable") await removeInstallation(client, made, flags);
    else if (made)
      say(`The Installation ${namespace}/${made.metadata.name} stays; "setpoint uninstall" removes it.`);
    throw error;
  }
}

async function printObjects(what: string, given: Bundle | undefined, flags: ChangeFlags): Promise<void> {
  const chooser = new Chooser({ ...flags, skipDependencies: true }, undefined);
  const { bundle, release } = given
    ? { bundle: given, release: releaseOf(given) }
    : ((await chooser.forPackage(what, {}, undefined)).candidate as Candidate);
  const site = { namespace: namespaceIn(flags, undefined), package: bundle.package };
  const { watchNamespaces: targets, env, audit } = settingsOf(flags);
  const rendered = renderBundle(bundle, { namespace: site.namespace, targets, env });
  let objects: readonly object[] = rendered.map(({ object }) => object);
  const [blocker] = [
    ...overreachOf(bundle),
    ...auditBlockers(
      rendered.map(({ object }) => object),
      site.namespace,
      audit,
    ),
  ];
  if (blocker) throw new SetpointError(blocker.message);
  say(...bundle.warnings.map((warning) => `warning: ${warning}`));
  if (release.requires.length > 0)
    say(`warning: ${bundle.name} has dependencies, which a dry run leaves out.`);
  if (flags.managed) {
    const installation = newInstallation(site, { version: bundle.version, ...specOf(flags) });
    objects = [
      ...accountObjects(site, installation.spec.serviceAccountName, [
        {
          objects: rendered.map(({ object }) => object),
          targets: targetsOf(bundle, site.namespace, targets),
          shared: [],
        },
      ]),
      installation,
    ];
  } else if (rendered.some(({ origin }) => origin === "certificate"))
    say("warning: Certificates are issued at the install, and are empty here.");
  if (outputOf(flags) === "json") printData("json", { apiVersion: "v1", kind: "List", items: objects });
  else process.stdout.write(writeYaml(objects));
}
