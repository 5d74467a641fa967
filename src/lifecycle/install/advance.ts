import type { Client } from "../../client/api.ts";
import type { Bundle } from "../../packaging/olm/bundle.ts";
import { identityOf } from "../../packaging/olm/render.ts";
import { SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { plainJson } from "../../wire/plain-json.ts";
import { sweepConditions } from "./apply/condition.ts";
import { ailmentOf } from "./apply/health.ts";
import { isCrd, refOf } from "./apply/marks.ts";
import { removeHooks, removeOwned } from "./apply/objects.ts";
import { isBlockedByOwn, sync } from "./apply/sync.ts";
import type { Proposal } from "./plan/plan.ts";
import { renderRevision } from "./plan/propose.ts";
import { wayBack } from "./plan/way-back.ts";
import { bundleDigest, storeBundle, storedBundle, sweepBundles } from "./record/bundles.ts";
import {
  activeRevision,
  type Change,
  type InstallRecord,
  type ObjectRef,
  type Revision,
} from "./record/record.ts";
import { writeRecord } from "./record/store.ts";

/** Where an installation stands after one step. */
export interface Progress {
  readonly record: InstallRecord;
  /** "changing" asks for another step soon. "failed" is a change that cannot be undone; it may still recover. */
  readonly state: "healthy" | "unhealthy" | "changing" | "failed";
  readonly message: string;
  /** Objects that had drifted, or whose certificate was renewed. */
  readonly repaired?: readonly string[];
  /** The cluster would not take one of the objects. */
  readonly refused?: boolean;
}

/** In milliseconds: how long a change has to become healthy, and how long an upgrade must then stay so. */
export interface Timing {
  readonly timeout: number;
  readonly settle: number;
  /** A failed change is not begun again by the manager until this differs. */
  readonly attempt?: number;
}

const RUNNING = ["Deployment", "APIService"];
const MAX_FAILURES = 20;

/** Stands for one try of a release under some settings. */
export function attemptKey(
  name: string,
  { targets, env }: Pick<Revision, "targets" | "env">,
  attempt: number,
): string {
  return digest(stringifyJson(plainJson([name, targets, env, attempt], "The settings")), 16);
}

/** Records a change as begun. From then on, whoever calls `advance` carries it on. */
export async function begin(
  client: Client,
  record: InstallRecord,
  proposal: Proposal,
  timing: Timing,
): Promise<InstallRecord> {
  const { plan, bundle, revision, adopted } = proposal;
  if (plan.blockers[0]) throw new SetpointError(plan.blockers[0].message);
  const { timeout, settle, attempt = 0 } = timing;
  // Only what can be rolled back gains by being watched.
  const change = {
    action: plan.action,
    revision,
    adopted,
    timeout,
    settle: record.current ? settle : 0,
    attempt,
  };
  return unblocking(client, record, () => start(client, { ...record, proposed: undefined }, bundle, change));
}

async function start(
  client: Client,
  record: InstallRecord,
  bundle: Bundle,
  pending: Change,
): Promise<InstallRecord> {
  await storeBundle(client, record, bundle);
  const all = [...record.objects, ...refsOf(record, bundle, pending.revision)];
  const objects = [...new Map(all.map((ref) => [identityOf(ref), ref])).values()];
  return writeRecord(client, { ...record, pending, objects });
}

function refsOf(record: InstallRecord, bundle: Bundle, revision: Revision): ObjectRef[] {
  return renderRevision(record, bundle, revision).map(({ object }) => refOf(object));
}

/**
 * Takes the next step of the record's change, or with none, repairs drift and renews certificates. It never waits,
 * and may be cut off anywhere: the next call starts from the record.
 */
export async function advance(
  client: Client,
  record: InstallRecord,
  now: number = Date.now(),
): Promise<Progress> {
  return unblocking(client, record, () => step(client, record, now));
}

/** If the operator is down and its own webhook stops us from mending that, the webhook goes until the Pods are ready. */
async function unblocking<T>(client: Client, record: InstallRecord, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await removeHooks(
      client,
      record,
      record.objects.filter((ref) => isBlockedByOwn(error, [ref])),
    );
    throw error;
  }
}

/** Ends a change that nobody saw through, if it is healthy by now. It applies nothing, and undoes nothing. */
export async function conclude(client: Client, record: InstallRecord): Promise<InstallRecord> {
  if (!record.pending?.isSent || record.removing) return record;
  const { revision } = record.pending;
  const wanted = refsOf(record, await storedBundle(client, record, revision), revision);
  return (await ailmentOf(client, wanted, RUNNING)) ? record : finish(client, record, wanted);
}

function obsoleteIn({ objects }: InstallRecord, wanted: readonly ObjectRef[]): ObjectRef[] {
  return objects.filter((ref) => !wanted.some((each) => identityOf(each) === identityOf(ref)));
}

async function step(client: Client, given: InstallRecord, now: number): Promise<Progress> {
  let record = given;
  const revision = activeRevision(record);
  if (!revision || record.removing)
    throw new SetpointError(`${record.package} is not installed in ${record.namespace}: install it first.`);
  const bundle = await storedBundle(client, record, revision);
  const wanted = refsOf(record, bundle, revision);
  let change = record.pending;
  if (!change) {
    const { written, refusal } = await sync(client, record, bundle, now);
    const problem = refusal ?? (await ailmentOf(client, wanted, RUNNING))?.message;
    return { record, state: problem ? "unhealthy" : "healthy", message: problem ?? "", repaired: written };
  }
  const note = async (fields: Partial<Change>): Promise<Change> => {
    const pending = { ...(record.pending as Change), ...fields };
    record = await writeRecord(client, { ...record, pending });
    return pending;
  };
  const since = (time: string | undefined): number => (time ? now - Date.parse(time) : 0);
  const changing = (message: string): Progress => ({ record, state: "changing", message });

  if (change.isSent && !change.healthyAt && !change.failure && since(change.sentAt) < change.timeout) {
    // Most steps end here, having read little.
    const ailment = await ailmentOf(client, wanted, ["Deployment"]);
    if (ailment && !ailment.absent) return changing(ailment.message);
  }
  const { refusal, deferral } = await sync(client, record, bundle, now);
  // The new Pods would be called at paths that they lack.
  if (!refusal) await removeHooks(client, record, obsoleteIn(record, wanted));
  const isSent = !refusal && !deferral;
  if (!change.sentAt || (isSent && !change.isSent))
    change = await note({ sentAt: new Date(now).toISOString(), isSent });

  const problem =
    refusal ??
    deferral ??
    (await ailmentOf(client, wanted, [...RUNNING, "CustomResourceDefinition"]))?.message;
  if (problem) {
    if (change.healthyAt) change = await note({ healthyAt: undefined });
    if (change.failure) return { record, state: "failed", message: change.failure };
    return since(change.sentAt) < change.timeout
      ? { ...changing(problem), refused: !!refusal }
      : fail(client, record, bundle, problem);
  }
  if (change.settle > 0 && !change.healthyAt) change = await note({ healthyAt: new Date(now).toISOString() });
  if (since(change.healthyAt) < change.settle)
    return changing(`it must stay healthy for ${change.settle / 1000} s`);
  return { record: await finish(client, record, wanted), state: "healthy", message: "" };
}

async function finish(client: Client, record: InstallRecord, objects: ObjectRef[]): Promise<InstallRecord> {
  const { revision, automatic } = record.pending as Change;
  for (const ref of obsoleteIn(record, objects)
    .filter((each) => !isCrd(each))
    .reverse())
    await removeOwned(client, record, ref);
  await sweepConditions(client, record, revision.release.name);
  const isSameVersion = revision.release.name === record.current?.release.name;
  const finished = await writeRecord(client, {
    ...record,
    current: revision,
    previous: isSameVersion ? record.previous : record.current,
    pending: undefined,
    failures: automatic ? record.failures : [],
    objects,
  });
  await sweepBundles(client, finished);
  return finished;
}

/** Begins the rollback of a change whose time is up, or records why there can be none. */
async function fail(
  client: Client,
  given: InstallRecord,
  bundle: Bundle,
  problem: string,
): Promise<Progress> {
  const { current } = given;
  const change = given.pending as Change;
  const { name, version } = change.revision.release;
  const cause = `${name} did not become healthy in ${change.timeout / 1000} s (${problem})`;
  const failure = { key: attemptKey(name, change.revision, change.attempt), version, message: cause };
  const record = change.automatic
    ? given
    : { ...given, failures: [...given.failures, failure].slice(-MAX_FAILURES) };
  const back =
    current &&
    !change.automatic &&
    (await wayBack(client, record, await storedBundle(client, record, current), bundle));
  if (back && "bundle" in back) {
    const revision = { ...current, bundle: bundleDigest(back.bundle) };
    const { timeout, attempt } = change;
    const rollback = {
      action: "rollback",
      revision,
      adopted: {},
      timeout,
      settle: 0,
      attempt,
      automatic: true,
    } as const;
    return {
      record: await start(client, record, back.bundle, rollback),
      state: "changing",
      message: `${cause}, and is being rolled back`,
    };
  }
  const message = back ? `${cause}, and cannot be rolled back: ${back.obstacle}` : cause;
  return {
    record: await writeRecord(client, { ...record, pending: { ...change, failure: message } }),
    state: "failed",
    message,
  };
}
