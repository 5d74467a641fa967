import type { Client } from "../../../client/api.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import { targetsOf } from "../../../packaging/olm/modes.ts";
import type { Rendered } from "../../../packaging/olm/placement.ts";
import { identityOf, renderBundle } from "../../../packaging/olm/render.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import { sameJson } from "../../../wire/object.ts";
import { plainJson } from "../../../wire/plain-json.ts";
import type { Release } from "../../catalog/model.ts";
import { objectionOf } from "../apply/condition.ts";
import { isCrd } from "../apply/marks.ts";
import { bundleDigest, storedBundle } from "../record/bundles.ts";
import { type Action, activeRevision, type InstallRecord, type Revision } from "../record/record.ts";
import type { Situation } from "../situation.ts";
import { newPermissionsOf } from "./baseline.ts";
import { auditBlockers, nativeApiBlockers, overreachOf } from "./checks.ts";
import type { Blocker, Plan, Proposal, Settings } from "./plan.ts";
import { Survey } from "./survey.ts";
import { wayBack } from "./way-back.ts";

/** A bundle to change to. */
export interface Candidate {
  readonly bundle: Bundle;
  readonly release: Release;
  readonly catalog?: string | undefined;
  readonly channel?: string | undefined;
  readonly pin?: string | undefined;
  /** It is the record's previous revision, and the CRDs are to go back only as far as is safe. */
  readonly isRollback?: boolean;
  /** It was read from the cluster, and not from where the user pointed. */
  readonly isStored?: boolean;
}

/** The bundle of a revision that the record holds, as a candidate. */
export async function storedCandidate(
  client: Client,
  record: InstallRecord,
  revision: Revision,
): Promise<Candidate> {
  const { release, catalog, channel, pin } = revision;
  return {
    bundle: await storedBundle(client, record, revision),
    release,
    catalog,
    channel,
    pin,
    isStored: true,
  };
}

export function renderRevision(
  { namespace }: InstallRecord,
  bundle: Bundle,
  { targets, env }: Pick<Revision, "targets" | "env">,
): Rendered[] {
  return renderBundle(bundle, { namespace, targets, env });
}

/** Works out what changing to a bundle would do, and what stands in the way. It changes nothing. */
export async function propose(
  client: Client,
  situation: Situation,
  candidate: Candidate,
  settings: Settings,
): Promise<Proposal> {
  const { record, others } = situation;
  const { namespace } = record;
  if (record.removing)
    throw new SetpointError(
      `${record.package} is being uninstalled from ${namespace}: finish that first, with "setpoint uninstall".`,
    );
  const active = activeRevision(record);
  const installed = active && (await storedBundle(client, record, active));
  const back =
    candidate.isRollback && installed
      ? await wayBack(client, record, candidate.bundle, installed)
      : undefined;
  const bundle = back && "bundle" in back ? back.bundle : candidate.bundle;
  const placement = {
    targets: targetsOf(bundle, namespace, settings.watchNamespaces ?? active?.targets),
    env: settings.env ?? {},
  };
  const before = installed ? renderRevision(record, installed, active) : [];
  const after = renderRevision(record, bundle, placement);
  const old = new Map(before.map(({ object }) => [identityOf(object), object]));

  const claimant = { record, others, targets: placement.targets, mayAdopt: settings.adopt ?? false };
  const survey = new Survey(client, claimant, bundle, settings.acceptedCrdChanges ?? []);
  for (const { object } of after) await survey.examine(object, sameJson(object, old.get(identityOf(object))));

  const action = actionOf(record, candidate);
  const revision = {
    release: candidate.release,
    bundle: bundleDigest(bundle),
    source: bundle.source,
    catalog: candidate.catalog,
    channel: candidate.channel,
    pin: candidate.pin,
    ...placement,
    shared: survey.shared,
  };
  const borrowed = survey.shared.filter(
    (id) => id.startsWith("ServiceAccount ") && !active?.shared.includes(id),
  );
  const newPermissions = [
    ...(await newPermissionsOf(client, record, after)),
    ...borrowed.map((id) => `The operator may do whatever the existing ${id} may`),
  ];
  const basis = [
    namespace,
    active?.bundle,
    active?.targets,
    revision.bundle,
    placement,
    newPermissions,
    settings.adopt ?? false,
  ];
  const blockers: Blocker[] = [
    ...(back && "obstacle" in back
      ? [
          {
            reason: "RollbackUnsafe",
            message: `${back.obstacle}: upgrade to a mended version instead.`,
          } as const,
        ]
      : []),
    ...overreachOf(bundle),
    ...(await nativeApiBlockers(client, bundle)),
    ...(action === "upgrade" ? await objections(client, record) : []),
    ...auditBlockers(
      after.map(({ object }) => object),
      namespace,
      settings.audit,
    ),
    ...survey.blockers,
  ];
  const plan: Plan = {
    id: digest(
      stringifyJson(
        plainJson([...basis.map((part) => part ?? null), survey.crdChanges.map(({ id }) => id)], "The plan"),
      ),
      16,
    ),
    action,
    from: active?.release.version,
    to: bundle.version,
    source: bundle.source,
    targets: placement.targets,
    objects: objectLines(before, after, survey),
    crdChanges: survey.crdChanges,
    newPermissions,
    warnings: [
      ...bundle.warnings,
      ...(back && "kept" in back
        ? back.kept.map((name) => `The CRD ${name} stays as it is, since stored objects need that.`)
        : []),
      ...survey.warnings,
    ],
    blockers: [...new Map(blockers.map((blocker) => [blocker.message, blocker])).values()],
  };
  return { plan, bundle, revision, adopted: survey.adopted };
}

function actionOf(record: InstallRecord, { release, isRollback }: Candidate): Action {
  if (!record.current) return "install";
  if (isRollback) return "rollback";
  return release.name === record.current.release.name ? "reconfigure" : "upgrade";
}

async function objections(client: Client, record: InstallRecord): Promise<Blocker[]> {
  const name = activeRevision(record)?.release.name ?? "";
  const objection = await objectionOf(client, record, name);
  const message = `${name} says that it must not be upgraded now (${objection}): wait, or set Upgradeable to True in spec.overrides of its OperatorCondition.`;
  return objection ? [{ reason: "NotUpgradeable", message }] : [];
}

function objectLines(
  before: readonly Rendered[],
  after: readonly Rendered[],
  { shared, adopted, existing }: Survey,
): string[] {
  const old = new Map(before.map(({ object }) => [identityOf(object), object]));
  const lines = after.flatMap(({ object }) => {
    const id = identityOf(object);
    const former = old.get(id);
    old.delete(id);
    if (Object.hasOwn(adopted, id)) return `adopt ${id}`;
    if (sameJson(object, former)) return [];
    return `${shared.includes(id) ? "share" : former || existing.includes(id) ? "update" : "create"} ${id}`;
  });
  return [...lines, ...[...old].map(([id, object]) => `${isCrd(object) ? "leave" : "delete"} ${id}`)];
}
