// One reconcile's work on an instance's plans. Each decision is in the record before anything acts on it.
import { randomUUID } from "node:crypto";
import { timestamp } from "../../wire/time.ts";
import type { Blueprint, Instance, KudoContext, Work } from "./model.ts";
import { activeTasks, type Ending, type Outcome, type Run, withTask } from "./plans/run.ts";
import { type Due, ended, noted, runningOf, type Schedule, started, type Wanted } from "./plans/schedule.ts";
import type { PlanRecord } from "./record.ts";
import type { Renderer } from "./render/documents.ts";
import { renderPlan } from "./render/plan.ts";
import { Children } from "./tasks/children.ts";
import { stopOneOffs } from "./tasks/one-off.ts";
import { perform } from "./tasks/perform.ts";
import { valuesOf, wantedOf } from "./wanted.ts";

export const CANCEL_ANNOTATION = "kudo.setpoint.dev/cancel";

export class Execution {
  readonly wanted: Wanted;
  readonly children: Children;
  /** Of the tasks that this reconcile tried, by index. */
  readonly outcomes = new Map<number, Outcome>();
  readonly #ctx: KudoContext;
  readonly #blueprint: Blueprint;
  readonly #instance: Instance;
  readonly #record: PlanRecord;

  constructor(ctx: KudoContext, blueprint: Blueprint, instance: Instance, record: PlanRecord) {
    this.#ctx = ctx;
    this.#blueprint = blueprint;
    this.#instance = instance;
    this.#record = record;
    this.wanted = wantedOf(blueprint.package, instance);
    this.children = new Children(ctx, blueprint.kinds, record.contents.kept, instance.metadata.namespace);
  }

  get schedule(): Schedule<Work> {
    return this.#record.contents.schedule;
  }

  /** Notes what has changed that needs no plan, and cancels the running one if that is asked for. */
  async catchUp(): Promise<void> {
    await this.#record.save({ schedule: noted(this.schedule, this.wanted) });
    const run = runningOf(this.schedule);
    if (!run || this.#instance.metadata.annotations?.[CANCEL_ANNOTATION] !== run.id) return;
    await stopOneOffs(this.children, run);
    await this.#end(run, { state: "CANCELLED", time: timestamp() });
  }

  /** Renders the plan. Throws, with nothing changed, if it cannot run. */
  async prepare({ plan, cause }: Due, render: Renderer): Promise<Run<Work>> {
    const [blueprint, instance] = [this.#blueprint, this.#instance];
    const values = valuesOf(blueprint.package, instance, this.schedule);
    const rendered = await renderPlan({ blueprint, instance, plan, values }, render);
    return { ...rendered, id: randomUUID(), plan, cause, startedAt: timestamp() };
  }

  async start(run: Run<Work>): Promise<void> {
    const displaced = runningOf(this.schedule);
    // The same plan finds its Jobs again, and replaces them if it must.
    if (displaced && displaced.plan !== run.plan) await stopOneOffs(this.children, displaced);
    const schedule = started(this.schedule, this.wanted, run);
    // Status outlives a lost record, and shows that the request is not new. It may well be a restore.
    const lost = !this.schedule.run && this.#instance.status?.lastPlan !== undefined;
    await this.#record.save({
      schedule: lost ? { ...schedule, request: this.wanted.request?.token } : schedule,
    });
    if (lost && !this.wanted.deleting)
      this.#ctx.event("RecordLost", "The record of the plans was deleted, so deploy runs again.", "Warning");
    this.#ctx.event("PlanStarted", `The plan ${run.plan} has started.`);
  }

  /** Tries each task that waits for no other. The next step is for the next reconcile. */
  async advance(): Promise<void> {
    let run = runningOf(this.schedule);
    if (!run) return;
    for (const { index, name, work } of activeTasks(run)) {
      const { left = work, ...outcome } = await perform(this.children, work as Work, run);
      this.outcomes.set(index, outcome);
      if (outcome.state === "FATAL_ERROR") {
        await stopOneOffs(this.children, run);
        return await this.#end(run, { ...outcome, state: outcome.state, time: timestamp(), task: index });
      }
      run = withTask(
        run,
        outcome.state === "COMPLETE" ? { index, name, done: true } : { index, name, work: left },
      );
    }
    if (activeTasks(run).length === 0) return await this.#end(run, { state: "COMPLETE", time: timestamp() });
    await this.#record.save({ schedule: { ...this.schedule, run }, kept: this.children.kept });
  }

  async #end(run: Run<Work>, ending: Ending): Promise<void> {
    const schedule = ended({ ...this.schedule, run }, this.wanted, ending);
    await this.#record.save({ schedule, kept: this.children.kept });
    // The other endings stall the instance, which the runtime reports.
    if (ending.state === "COMPLETE") this.#ctx.event("PlanCompleted", `The plan ${run.plan} is complete.`);
  }
}
