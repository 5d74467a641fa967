import { Pod, Secret } from "../../kinds/index.ts";
import type { Context, Waiting } from "../../runtime/context.ts";
import { type Controller, controller, type Permission } from "../../runtime/controller.ts";
import { ReconcileError, TerminalError } from "../../runtime/outcome.ts";
import type { Kind } from "../../schema/kind.ts";
import { distinctKinds, type EngineKind, type Settings } from "../files/index.ts";
import { findHelm } from "../programs/helm.ts";
import type { Programs } from "../programs/programs.ts";
import { renderTemplates } from "../programs/templates.ts";
import { CANCEL_ANNOTATION, Execution } from "./execution.ts";
import type { Blueprint, Instance, KudoContext } from "./model.ts";
import { activeTasks, type Report, reportOf } from "./plans/run.ts";
import { CLEANUP, dueOf, type Failure, runningOf } from "./plans/schedule.ts";
import { PlanRecord } from "./record.ts";
import type { Renderer } from "./render/documents.ts";

interface Parts {
  readonly blueprint: Blueprint;
  readonly owns: readonly EngineKind[];
  readonly programs: Programs;
}

function rendererOf(programs: Programs, signal: AbortSignal): Renderer {
  return async (rendering) => {
    const helm = findHelm();
    await using work = await programs.open({ signal });
    return await renderTemplates(work, helm, rendering);
  };
}

function showProgress(
  ctx: KudoContext,
  { package: pack }: Blueprint,
  execution: Execution,
): Report | undefined {
  const { run, owed, version } = execution.schedule;
  if (!run) return undefined;
  const report = reportOf(run, execution.outcomes);
  const { plan: name, id, cause, startedAt, ending } = run;
  const { state, phases } = report;
  // A Secret may hold a word that is also one of the package's names.
  for (const phase of phases) for (const each of [phase, ...phase.steps]) ctx.reveal(each.name);
  for (const word of [name, cause, pack.operatorVersion]) ctx.reveal(word);
  ctx.status({ lastPlan: { name, id, cause, state, startedAt, finishedAt: ending?.time, phases } });
  if (!owed && version === execution.wanted.version) ctx.status({ operatorVersion: pack.operatorVersion });
  return report;
}

function stalledBy({ plan, ending }: Failure, remedy: string): TerminalError {
  if (ending.state === "CANCELLED")
    return new TerminalError("PlanCancelled", `The plan ${plan} was cancelled. ${remedy}`);
  return new TerminalError(
    "PlanFailed",
    `The plan ${plan} failed: ${ending.message?.replace(/\.$/, "")}. ${remedy}`,
  );
}

/** Moves the plans on. Resolves to what to wait for, or to the error that holds them up. */
async function drive(
  ctx: KudoContext,
  { blueprint, programs }: Parts,
  execution: Execution,
): Promise<Waiting | Error | undefined> {
  const { wanted, outcomes } = execution;
  let refusal: Error | undefined;
  let report: Report | undefined;
  try {
    await execution.catchUp();
    const due = dueOf(execution.schedule, wanted);
    const next =
      due && (await execution.prepare(due, rendererOf(programs, ctx.signal)).catch((error: Error) => error));
    if (next instanceof Error) refusal = next;
    else if (next) await execution.start(next);
    if (!(refusal && wanted.deleting)) await execution.advance();
  } finally {
    if (!ctx.signal.aborted) report = showProgress(ctx, blueprint, execution);
  }
  const run = runningOf(execution.schedule);
  if (run && !refusal && activeTasks(run).some(({ index }) => !outcomes.has(index))) ctx.requeueAfter(0);
  if (refusal) return refusal;
  if (run) {
    const message = `Plan ${run.plan}${report?.message ? `: ${report.message}` : " is running"}`;
    return report?.state === "ERROR"
      ? new ReconcileError("PlanError", message)
      : { reason: "PlanRunning", message };
  }
  const due = dueOf(execution.schedule, wanted);
  if (due) ctx.requeueAfter(0);
  return due && { reason: "PlanRunning", message: `Plan ${due.plan} is next` };
}

async function reconcile(instance: Instance, ctx: KudoContext, parts: Parts): Promise<Waiting | undefined> {
  const execution = new Execution(
    ctx,
    parts.blueprint,
    instance,
    await PlanRecord.open(ctx as Context, instance),
  );
  const holdUp = await drive(ctx, parts, execution);
  const { error, unready } = await execution.children.repair();
  if (holdUp instanceof Error) throw holdUp;
  if (error) throw error;
  if (holdUp) return holdUp;
  const failure = execution.schedule.failures?.at(-1);
  if (failure) {
    const remedy = failure.request
      ? "Change or remove spec.run."
      : "Change its parameters, or name it in spec.run.";
    throw stalledBy(failure, remedy);
  }
  if (unready) return unready;
  await execution.children.keepAll(parts.owns);
  return undefined;
}

async function finalize(instance: Instance, ctx: KudoContext, parts: Parts): Promise<Waiting | undefined> {
  const { annotations, finalizers } = instance.metadata;
  if (annotations?.[CANCEL_ANNOTATION] === CLEANUP) return undefined;
  // The garbage collector would delete whatever the plan made.
  if (finalizers?.includes("foregroundDeletion"))
    return { reason: "Deleting", message: "Its children go first" };
  // Nothing can be made in a namespace that is being deleted, so no plan can run there.
  if (await PlanRecord.isGoneWithNamespace(ctx as Context, instance)) return undefined;
  const record = await PlanRecord.open(ctx as Context, instance);
  if (!record.contents.schedule.run && !instance.status?.lastPlan) return undefined;
  const execution = new Execution(ctx, parts.blueprint, instance, record);
  const holdUp = await drive(ctx, parts, execution);
  if (holdUp instanceof Error) throw holdUp;
  const ending = execution.schedule.run?.ending;
  if (holdUp || ending?.state !== "FATAL_ERROR") return holdUp;
  const remedy = `Change a parameter to try again, or skip it with the annotation ${CANCEL_ANNOTATION}=${CLEANUP}.`;
  throw stalledBy({ plan: CLEANUP, ending }, remedy);
}

export function kudoController(blueprint: Blueprint, settings: Settings, programs: Programs): Controller {
  const { kind, package: pack, otherNamespaces } = blueprint;
  const owns = distinctKinds([...blueprint.kinds, Secret as Kind as EngineKind]);
  const parts = { blueprint, owns, programs };
  const permissions: Permission[] = [
    ...settings.permissions,
    // An earlier version may have had a cleanup plan, whose finalizer must still be removed.
    { kind, verbs: ["patch"] },
  ];
  if (pack.tasks.some((task) => task.kind === "Pipe"))
    permissions.push({ kind: Pod, subresource: "exec", verbs: ["get", "create"] });
  return controller(kind, {
    owns,
    permissions,
    otherNamespaces,
    status: "standard",
    concurrency: settings.concurrency,
    timeout: settings.timeout,
    check: () => findHelm(),
    reconcile: (instance, ctx) => reconcile(instance, ctx as KudoContext, parts),
    finalize: pack.plans.has(CLEANUP)
      ? (instance, ctx) => finalize(instance, ctx as KudoContext, parts)
      : undefined,
  });
}
