import type { Context, Waiting } from "../../runtime/context.ts";
import { type Controller, controller } from "../../runtime/controller.ts";
import { SupersededError, TerminalError } from "../../runtime/outcome.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import type { EngineKind, EngineObject, Settings } from "../files/index.ts";
import { accessOf, watchedKinds } from "./access.ts";
import { conditionOf, markFailed, markRunning, markSucceeded } from "./conditions.ts";
import { Dependents, digestOf } from "./dependents.ts";
import { PlayError, perform, type Success } from "./play.ts";
import type { Runner } from "./runner.ts";
import { dueIn, LAST_RUN, type LastRun, periodOf, triggerOf } from "./schedule.ts";
import { variablesOf } from "./variables.ts";
import type { Play, Watch } from "./watch.ts";

export interface Subject {
  readonly watch: Watch;
  readonly kind: EngineKind;
  readonly settings: Settings;
  readonly runner: Runner;
}

type Parent = Stored<EngineObject>;

/** What one object's reconciles hand on. The status repeats it, for the next process. */
interface Memory extends Disposable {
  last?: LastRun;
  /** The object's state at the last attempt. */
  tried?: string;
}

/** Why a role runs: only a "change" shows as Running, and it goes ahead of the others. */
type Cause = "change" | "retry" | "period";

export function ansibleController(
  subject: Subject,
  limits: Pick<Controller, "concurrency" | "timeout">,
): Controller {
  const { watch, kind, settings, runner } = subject;
  const reconciler = new Reconciler(subject);
  return controller(kind, {
    ...limits,
    owns: watchedKinds(watch, kind, settings),
    permissions: accessOf(kind, settings),
    otherNamespaces: settings.otherNamespaces,
    selector: watch.selector,
    status: watch.manageStatus ? "standard" : "none",
    check: () => [watch.play, watch.finalizer?.play ?? watch.play].map((play) => runner.find(play)),
    finalizer: watch.finalizer?.name,
    reconcile: (object, ctx) => reconciler.reconcile(object, ctx as Context),
    finalize: watch.finalizer && ((object, ctx) => reconciler.finalize(object, ctx as Context)),
  });
}

class Reconciler {
  readonly #subject: Subject;

  constructor(subject: Subject) {
    this.#subject = subject;
  }

  reconcile(object: Parent, ctx: Context): Promise<Waiting | undefined> {
    const stored = this.#subject.watch.manageStatus ? object.status?.ansibleRun : undefined;
    const recorded = LAST_RUN.safeParse(stored).data;
    const memory = memoryOf(ctx, recorded);
    // A user asks for a run by changing the record. Its absence says nothing, for an older CRD prunes it.
    if (recorded && memory.last && recorded.inputs !== memory.last.inputs) memory.last = recorded;
    return this.#reporting(object, ctx, memory, () => this.#converge(object, ctx, memory));
  }

  async finalize(object: Parent, ctx: Context): Promise<void> {
    const { watch } = this.#subject;
    const memory = memoryOf(ctx);
    await this.#reporting(object, ctx, memory, async () => {
      const cause = memory.tried === "finalizer" ? "retry" : "change";
      memory.tried = "finalizer";
      await this.#run(watch.finalizer?.play ?? watch.play, cause, object, ctx, await Dependents.of(ctx, []));
    });
  }

  async #converge(object: Parent, ctx: Context, memory: Memory): Promise<Waiting | undefined> {
    const { watch, kind, settings, runner } = this.#subject;
    const period = periodOf(object, watch);
    const dependents = await Dependents.of(ctx, watchedKinds(watch, kind, settings));
    const state = digestOf([triggerOf(kind, object, watch), await runner.version()]);
    const inputs = (): string => digestOf([state, dependents.digest]);
    let last = memory.last?.inputs === inputs() ? memory.last : undefined;
    if (!last || dueIn(last, period, Date.now()) <= 0) {
      const cause = last ? "period" : !memory.last && memory.tried === state ? "retry" : "change";
      [memory.last, memory.tried] = [undefined, state];
      const success = await this.#run(watch.play, cause, object, ctx, dependents);
      if (!success) return undefined;
      const { doomed, counts, requeueAfter } = success;
      if (doomed)
        return ctx.waiting("EarlierChild", `${doomed} belongs to an earlier ${kind.kind} of this name.`);
      last = memory.last = { inputs: inputs(), time: new Date().toISOString(), requeueAfter };
      if (watch.manageStatus) markSucceeded(ctx, counts);
    } else if (watch.manageStatus && conditionOf(object, "Successful")?.status !== "True") {
      // The status that should have said so was not written.
      markSucceeded(ctx, undefined);
    }
    if (watch.manageStatus) ctx.status({ ansibleRun: last });
    const delay = dueIn(last, period, Date.now());
    if (delay < Infinity) ctx.requeueAfter(delay, { background: true });
    return undefined;
  }

  /** Gives `undefined` under `plan`, which runs nothing. */
  async #run(
    play: Play,
    cause: Cause,
    parent: Parent,
    ctx: Context,
    dependents: Dependents,
  ): Promise<Success | undefined> {
    const { watch, kind, settings, runner } = this.#subject;
    const variables = variablesOf(parent, watch, play.vars);
    runner.find(play);
    return ctx.effect(`run the ${play.type} ${play.name}`, async (signal) => {
      await using work = await runner.programs.open({ signal, urgent: cause === "change" });
      if (watch.manageStatus && cause === "change") {
        markRunning(ctx);
        // After a crash, the run must not look finished.
        ctx.status({ ansibleRun: null });
        await ctx.persist();
      }
      const performance = { runner, play, variables, access: accessOf(kind, settings) };
      return await perform(work, performance, { ctx, kind, parent, dependents, owns: settings.owns });
    });
  }

  async #reporting<T>(object: Parent, ctx: Context, memory: Memory, act: () => Promise<T>): Promise<T> {
    try {
      return await act();
    } catch (error) {
      if (error instanceof SupersededError) memory.tried = undefined;
      else if (!ctx.signal.aborted) this.#failed(object, ctx, error);
      throw error;
    }
  }

  #failed(object: Parent, ctx: Context, error: unknown): void {
    // The backoff comes sooner. This puts the retry behind edits, however many objects are failing.
    if (!(error instanceof TerminalError)) ctx.requeueAfter("5m", { background: true });
    if (!this.#subject.watch.manageStatus) return;
    markFailed(ctx, object, messageOf(error), error instanceof PlayError ? error.counts : undefined);
    ctx.status({ ansibleRun: null });
  }
}

function memoryOf(ctx: Context, last?: LastRun): Memory {
  return ctx.hold<Memory>("ansible", () => ({ last, [Symbol.dispose](): void {} }));
}
