import fc from "fast-check";
import { expect, test } from "vitest";
import { activeTasks, mapTasks, reportOf, tasksOf, withEnding, withTask } from "./run.ts";

const strategy = fc.constantFrom("serial", "parallel");
const some = (item) => fc.array(item, { minLength: 1, maxLength: 3 });
const step = fc.record({ name: fc.constant("s"), tasks: some(fc.constant("t")) });
const plans = fc.record({
  strategy,
  phases: some(fc.record({ name: fc.constant("p"), strategy, steps: some(step) })),
});
const runOf = (plan) => ({
  ...mapTasks(plan, (name, _, index) => ({ index, name, work: "secret" })),
  id: "1",
});

/** From the definition: a task waits for earlier phases of a serial plan, and earlier steps of a serial phase. */
function mayRun(run) {
  const all = run.phases.flatMap(({ steps, strategy }, phase) =>
    steps.flatMap(({ tasks }, step) => tasks.map((task) => ({ ...task, phase, step, strategy }))),
  );
  const precedes = (a, b) =>
    a.phase === b.phase
      ? a.strategy === "serial" && a.step < b.step
      : run.strategy === "serial" && a.phase < b.phase;
  return all.filter((b) => !b.done && all.every((a) => a.done || !precedes(a, b))).map(({ index }) => index);
}

test("in any order of completion, just the tasks that wait for none are active, and each runs once", () => {
  const property = fc.property(plans, fc.infiniteStream(fc.nat()), (plan, picks) => {
    let run = runOf(plan);
    const finished = [];
    for (let active = activeTasks(run); active.length > 0; active = activeTasks(run)) {
      expect(active.map(({ index }) => index)).toEqual(mayRun(run));
      expect(reportOf(run, new Map()).state).toBe("IN_PROGRESS");
      const { index, name } = active[picks.next().value % active.length];
      finished.push(index);
      // As after a crash, all that is known is what was stored.
      run = JSON.parse(JSON.stringify(withTask(run, { index, name, done: true })));
    }
    expect(finished.toSorted((a, b) => a - b)).toEqual(tasksOf(run).map(({ index }) => index));
    expect(reportOf(run, new Map()).state).toBe("COMPLETE");
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("the worst state of a task is its plan's, and an ended run holds no rendered object", () => {
  const property = fc.property(plans, fc.nat(), (plan, pick) => {
    const run = runOf(plan);
    const { index } = activeTasks(run)[pick % activeTasks(run).length];
    const failing = new Map([[index, { state: "ERROR", message: "why" }]]);
    expect(reportOf(run, failing)).toMatchObject({ state: "ERROR", message: "why" });
    const failed = withEnding(run, { state: "FATAL_ERROR", time: "", message: "why", task: index });
    expect(reportOf(failed, new Map())).toMatchObject({ state: "FATAL_ERROR", message: "why" });
    const cancelled = withEnding(run, { state: "CANCELLED", time: "" });
    expect(reportOf(cancelled, failing).state).toBe("CANCELLED");
    expect(JSON.stringify([failed, cancelled])).not.toMatch(/secret/);
  });
  fc.assert(property, { seed: 1 });
});
