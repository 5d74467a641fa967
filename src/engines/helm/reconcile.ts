import type { Waiting } from "../../runtime/context.ts";
import { ReconcileError, TerminalError } from "../../runtime/outcome.ts";
import { readiness } from "../../runtime/readiness.ts";
import { messageOf } from "../../wire/errors.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { backoff } from "../../wire/time.ts";
import { goDuration } from "../files/index.ts";
import { waitingFor } from "../health.ts";
import { demandReleaseName } from "../programs/chart.ts";
import { dropOldFinalizer } from "./finalize.ts";
import { adoptUnchanged, objectionTo } from "./release/adoption.ts";
import { deploy, isCurrent, preview } from "./release/deploy.ts";
import { lastGood, objectsOf, type Release, type Revision } from "./release/record.ts";
import { repair } from "./release/repair.ts";
import { SDK, type Site } from "./release/site.ts";

interface Deployed {
  readonly chart: Release["chart"]["metadata"];
  readonly objects: readonly UnknownObject[];
}

/** What one resource's reconciles remember. A restart costs one read, or one early retry. */
interface Memory {
  deployed?: Deployed & { readonly version: string };
  failure?: Failure;
  /** A revision that someone else's helm has under way, and when it counts as abandoned. */
  foreign?: { readonly version: string; readonly until: number };
}

interface Failure {
  readonly of: string;
  readonly count: number;
  readonly until: number;
  readonly error: unknown;
  /** Whether it was established, before the failure, that the resource may have the release. */
  readonly isEntitled: boolean;
}

const [FIRST_RETRY, LAST_RETRY] = [500, 600_000];
const FOREIGN_GRACE = 30_000;
const CHANGING = "Someone else is changing the release.";

export async function reconcile(site: Site): Promise<Waiting | void> {
  const { ctx } = site;
  const memory = ctx.hold("release", (): Memory => ({}));
  clearSdkStatus(site);
  try {
    demandReleaseName(site.name);
  } catch (error) {
    throw new TerminalError("InvalidName", messageOf(error));
  }
  if (await dropOldFinalizer(site)) return ctx.waiting("Adopting");

  let history = await site.history();
  if (yieldsTo(site, memory, history.at(-1))) return ctx.waiting("ReleaseChanged", CHANGING);
  let planned: Deployed | undefined;
  if (isCurrent(site, history.at(-1))) memory.failure = undefined;
  else {
    planned = await attempt(site, memory, history);
    history = await site.liveHistory();
  }
  const { failure } = memory;
  const reason = failure?.error instanceof ReconcileError ? failure.error.reason : "ReconcileFailed";
  ctx.condition(
    "ReleaseFailed",
    failure ? { status: true, reason, message: messageOf(failure.error) } : null,
  );
  const latest = history.at(-1);
  const isOurs = failure?.isEntitled || history.some(({ metadata }) => site.isLabelled(metadata));
  const deployed =
    planned ?? (latest?.status === "deployed" && isOurs ? await recall(site, memory, latest) : undefined);
  const isDeployed = deployed !== undefined || (isOurs && lastGood(history) !== undefined);
  ctx.condition("Deployed", { status: isDeployed, reason: isDeployed ? "ReleaseDeployed" : "NotDeployed" });
  if (deployed) report(site, deployed);
  if (failure) {
    ctx.requeueAfter(Math.max(0, failure.until - performance.now()));
    if (deployed) await repair(site, deployed.objects).catch(() => {});
    throw failure.error;
  }
  if (!deployed) return ctx.waiting("ReleaseChanged", CHANGING);
  const objects = await repair(site, deployed.objects);
  const period = periodOf(site);
  if (period > 0) ctx.requeueAfter(period, { background: true });
  const waiting = waitingFor(
    objects.map((each) => ({ title: `${each.kind} ${each.metadata.name}`, ...readiness(each) })),
  );
  return waiting && ctx.waiting(waiting.reason, waiting.message);
}

/**
 * Runs helm, unless it has just failed on the same inputs: its own writes wake the resource, so the runtime's
 * backoff alone would not pace it. Under `plan`, it resolves to what would be deployed.
 */
async function attempt(
  site: Site,
  memory: Memory,
  cached: readonly Revision[],
): Promise<Deployed | undefined> {
  const { ctx, blueprint, parent } = site;
  const last = cached.at(-1);
  const theirs = last && !site.isLabelled(last.metadata) && versionOf(last);
  const of = JSON.stringify([site.inputs, parent.metadata.annotations, theirs || null]);
  const earlier = memory.failure?.of === of ? memory.failure : undefined;
  if (earlier && performance.now() < earlier.until) return undefined;
  memory.failure = undefined;
  let isEntitled = false;
  try {
    await using session = await blueprint.helm.open(site);
    const history = await site.liveHistory();
    const latest = history.at(-1);
    const objection = await objectionTo(site, session, history);
    if (objection) throw new ReconcileError("ReleaseNotOwned", objection);
    isEntitled = true;
    if (isCurrent(site, latest) || (latest && (await adoptUnchanged(site, session, latest))))
      return undefined;
    const act = `helm ${lastGood(history) ? "upgrade" : "install"} ${site.name}, with its hooks`;
    if (await ctx.effect(act, () => deploy(site, session, history).then(() => true))) return undefined;
    const release = await preview(site, session, history);
    return { chart: blueprint.chart, objects: objectsOf(release) };
  } catch (error) {
    const count = (earlier?.count ?? 0) + 1;
    memory.failure = {
      of,
      count,
      error,
      isEntitled,
      until: performance.now() + backoff(2 * count - 1, FIRST_RETRY, LAST_RETRY),
    };
    return undefined;
  }
}

/** A helm that someone runs by hand is given time to end. One of ours has ended, or this would not run. */
function yieldsTo({ ctx, blueprint }: Site, memory: Memory, latest: Revision | undefined): boolean {
  if (!latest || latest.inputs !== undefined || !/^(pending-|uninstalling)/.test(latest.status)) return false;
  const [version, now] = [versionOf(latest), performance.now()];
  if (memory.foreign?.version !== version)
    memory.foreign = { version, until: now + Math.min(FOREIGN_GRACE, blueprint.timeout) };
  if (now >= memory.foreign.until) return false;
  ctx.requeueAfter(memory.foreign.until - now);
  return true;
}

function versionOf({ metadata }: Revision): string {
  return `${metadata.uid} ${metadata.resourceVersion}`;
}

async function recall(site: Site, memory: Memory, revision: Revision): Promise<Deployed> {
  const version = versionOf(revision);
  if (memory.deployed?.version === version) return memory.deployed;
  const release = await site.read(revision);
  memory.deployed = { version, chart: release.chart.metadata, objects: objectsOf(release) };
  return memory.deployed;
}

/** Operator SDK puts the whole manifest and the chart's notes in the status, Secrets and all. */
function clearSdkStatus({ ctx, parent }: Site): void {
  const reported = parent.status?.deployedRelease;
  if (isRecord(reported) && "manifest" in reported) ctx.status({ deployedRelease: { name: reported.name } });
  for (const type of ["Initialized", "Irreconcilable"]) ctx.condition(type, null);
}

function report({ ctx, name }: Site, { chart }: Deployed): void {
  ctx.status({
    deployedRelease: { name, chart: ctx.reveal(chart.name), version: ctx.reveal(chart.version) },
  });
}

function periodOf({ parent, blueprint }: Site): number {
  const annotation = `${SDK}reconcile-period`;
  const text = parent.metadata.annotations?.[annotation];
  const period = text === undefined ? blueprint.period : goDuration.safeParse(text).data;
  if (period !== undefined) return period;
  throw new TerminalError("InvalidAnnotation", `${annotation}: give a duration such as 30s.`);
}
