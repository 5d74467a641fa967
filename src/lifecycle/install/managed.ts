import type { Client } from "../../client/api.ts";
import { stringifyJson } from "../../wire/json.ts";
import { sameJson } from "../../wire/object.ts";
import { type LoadedCatalog, type Release, releaseName } from "../catalog/model.ts";
import { releaseOf } from "../catalog/render.ts";
import { requestedRange, versionOf } from "../catalog/versions.ts";
import { type Choice, type Obstacle, Unsatisfiable } from "../resolve/request.ts";
import { resolve, resolveDependencies } from "../resolve/resolve.ts";
import { fetchBundle, loadBundle } from "../sources/bundles.ts";
import { type RemoteSource, remoteSource } from "../sources/untrusted.ts";
import { attemptKey } from "./advance.ts";
import { requireEdge } from "./plan/checks.ts";
import type { Approval, Proposal, Settings } from "./plan/plan.ts";
import { type Candidate, storedCandidate } from "./plan/propose.ts";
import { storeBundle, storedBundle, sweepBundles } from "./record/bundles.ts";
import {
  activeRevision,
  type Failure,
  type InstallRecord,
  type Revision,
  rollbackTarget,
} from "./record/record.ts";
import { writeRecord } from "./record/store.ts";
import { clusterFacts, requireDependentsServed, type Situation } from "./situation.ts";

/** What an Installation asks for. */
export interface InstallationSpec extends Settings {
  readonly package: string;
  readonly serviceAccountName: string;
  readonly catalog?: string | undefined;
  /** One bundle, in place of what catalogs offer. */
  readonly bundle?: (RemoteSource & { readonly digest: string }) | undefined;
  readonly channel?: string | undefined;
  readonly version?: string | undefined;
  readonly ignoreEdges?: boolean | undefined;
  readonly approval?: Approval | undefined;
  readonly approved?: string | undefined;
  readonly retry?: number | undefined;
}

/** Why an installation is not at the version that it could be. */
export interface Hold {
  readonly reason: string;
  readonly message: string;
}

/** What to do next about an Installation. With none of these, it is up to date. */
export interface Next {
  readonly candidate?: Candidate | undefined;
  /** To be installed before the candidate. */
  readonly dependencies?: readonly Choice[];
  readonly hold?: Hold | undefined;
  readonly deprecations?: readonly string[];
}

/** The catalogs that are loaded, and the names of those that are not. */
export interface Shelved {
  readonly catalogs: readonly LoadedCatalog[];
  readonly unavailable: readonly string[];
}

function placementOf(
  spec: InstallationSpec,
  active: Revision | undefined,
): Pick<Revision, "targets" | "env"> {
  return { targets: [...new Set(spec.watchNamespaces ?? active?.targets)].sort(), env: spec.env ?? {} };
}

function hasSettings(revision: Revision, spec: InstallationSpec): boolean {
  return sameJson(placementOf(spec, revision), { targets: revision.targets, env: revision.env });
}

function inRange({ version }: Release, spec: InstallationSpec): boolean {
  return !spec.version || requestedRange(spec.version)(versionOf(version));
}

function hasVersion(revision: Revision, spec: InstallationSpec): boolean {
  return spec.version || !spec.bundle ? inRange(revision.release, spec) : revision.pin === spec.bundle.digest;
}

/** Whether what runs is what the spec asks for, even if something newer would be too. */
export function fulfils({ current, pending }: InstallRecord, spec: InstallationSpec): boolean {
  return !!current && !pending && hasVersion(current, spec) && hasSettings(current, spec);
}

/** The revision to go back to, if the spec names exactly its version or its bundle. */
export function askedRollback(
  record: InstallRecord,
  { version, bundle }: InstallationSpec,
): Revision | undefined {
  const [target, active] = [rollbackTarget(record), activeRevision(record)];
  if (!target || !active) return undefined;
  const isNamed = version ? target.release.version === version : bundle && target.pin === bundle.digest;
  return isNamed && versionOf(target.release.version).compare(active.release.version) < 0
    ? target
    : undefined;
}

function failureOf(record: InstallRecord, spec: InstallationSpec, name: string): Failure | undefined {
  const key = attemptKey(name, placementOf(spec, activeRevision(record)), spec.retry ?? 0);
  return record.failures.find((failure) => failure.key === key);
}

const RETRY = 'raise spec.retry, or run "setpoint upgrade --retry", to try it again';

/** Without a catalog, a lesser one's package of the same name could be chosen. */
function unloaded(catalog: string): Next {
  return {
    hold: { reason: "CatalogUnavailable", message: `The catalog ${catalog} is not loaded: see its status.` },
  };
}

function rolledBack({ message }: Failure): Hold {
  return { reason: "RolledBack", message: `${message}, and was rolled back: ${RETRY}.` };
}

/** Chooses an Installation's next bundle. `client` acts as its account, and `observer` sees the whole cluster. */
export async function nextFor(
  client: Client,
  observer: Client,
  situation: Situation,
  spec: InstallationSpec,
  shelved: Shelved,
): Promise<Next> {
  const { record } = situation;
  const active = activeRevision(record);
  const stored = async (revision: Revision, isRollback: boolean): Promise<Next> => {
    const failure = failureOf(record, spec, revision.release.name);
    if (failure) return { hold: rolledBack(failure) };
    return { candidate: { ...(await storedCandidate(client, record, revision)), isRollback } };
  };
  const back = askedRollback(record, spec);
  const goBack = async (target: Revision): Promise<Next> => {
    await requireDependentsServed(observer, situation, target.release);
    return stored(target, true);
  };
  const next = await (back
    ? goBack(back)
    : (spec.bundle ? fromBundle : fromCatalogs)(client, observer, situation, spec, shelved)
  ).catch((error: unknown): Next => {
    if (error instanceof Unsatisfiable) return { hold: { reason: "Unsatisfiable", message: error.message } };
    throw error;
  });
  const [missing] = shelved.unavailable;
  if (missing && next.dependencies?.some(({ catalog }) => catalog.name !== next.candidate?.catalog))
    return unloaded(missing);
  if (back || next.candidate || !active) return next;
  const isRetry = record.pending?.failure && record.pending.attempt !== (spec.retry ?? 0);
  if (isRetry || !hasSettings(active, spec)) return { ...next, ...(await stored(active, false)) };
  const failure = record.failures.at(-1);
  const isVetoed = failure && next.hold?.message.includes(RETRY);
  return isVetoed ? { ...next, hold: rolledBack(failure) } : next;
}

async function fromCatalogs(
  client: Client,
  observer: Client,
  situation: Situation,
  spec: InstallationSpec,
  { catalogs, unavailable }: Shelved,
): Promise<Next> {
  const { record } = situation;
  const active = activeRevision(record);
  const catalog = spec.catalog ?? active?.catalog;
  const missing = unavailable.find((name) => name === (catalog ?? name));
  if (missing) return unloaded(missing);
  const veto = ({ name }: { name: string }): Obstacle | undefined =>
    failureOf(record, spec, name) && { reason: "was rolled back", remedy: RETRY };
  const { package: name, channel, version } = spec;
  const request = {
    package: name,
    channel,
    version,
    catalog,
    current: active?.release,
    ignoreEdges: spec.ignoreEdges || !record.current,
  };
  const facts = await clusterFacts(observer, situation, spec.watchNamespaces);
  const { path, dependencies, deprecations, heldBack } = resolve(request, { ...facts, catalogs, veto });
  const [choice] = path;
  if (!choice)
    return { deprecations, hold: heldBack ? { reason: "HeldBack", message: heldBack } : undefined };
  // What was shown stays what is approved, even if its tag moves.
  const { proposed } = record;
  if (
    proposed &&
    proposed.catalog === choice.catalog.name &&
    stringifyJson(proposed.release) === stringifyJson(choice.entry)
  )
    return { deprecations, dependencies, candidate: await storedCandidate(client, record, proposed) };
  const { bundle } = await fetchBundle(choice);
  return {
    deprecations,
    dependencies,
    candidate: { bundle, release: choice.entry, catalog: choice.catalog.name },
  };
}

async function fromBundle(
  client: Client,
  observer: Client,
  situation: Situation,
  spec: InstallationSpec,
  { catalogs }: Shelved,
): Promise<Next> {
  const { record } = situation;
  const [active, pin] = [activeRevision(record), spec.bundle?.digest];
  if (active?.pin === pin) return {};
  const { source, access } = remoteSource(spec.bundle ?? {});
  const bundle =
    record.proposed && record.proposed.pin === pin
      ? await storedBundle(client, record, record.proposed)
      : (await loadBundle(source, access)).bundle;
  const release = releaseOf(bundle);
  if (bundle.package !== spec.package || !inRange(release, spec))
    throw new Unsatisfiable(
      `spec.bundle holds ${releaseName(release)}: make spec.package and spec.version agree with that.`,
    );
  const failure = failureOf(record, spec, release.name);
  if (failure) return { hold: rolledBack(failure) };
  if (record.current && active && !spec.ignoreEdges) requireEdge(active.release, bundle);
  const facts = await clusterFacts(observer, situation, spec.watchNamespaces);
  return {
    candidate: { bundle, release, pin },
    dependencies: resolveDependencies(release, { ...facts, catalogs }, active?.release),
  };
}

/** Stores the bundle that waits, or with none forgets it, so that a command can show and approve the same plan. */
export async function setProposed(
  client: Client,
  record: InstallRecord,
  proposal: Proposal | undefined,
): Promise<InstallRecord> {
  if (stringifyJson(record.proposed ?? null) === stringifyJson(proposal?.revision ?? null)) return record;
  if (proposal) await storeBundle(client, record, proposal.bundle);
  const written = await writeRecord(client, { ...record, proposed: proposal?.revision });
  await sweepBundles(client, written);
  return written;
}
