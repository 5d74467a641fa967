// One run of a plan: which of its tasks may go ahead, and how far it has come. Pure.

export type Strategy = "serial" | "parallel";

/** Its tasks run together. */
export interface Step<Task> {
  readonly name: string;
  readonly tasks: readonly Task[];
}

export interface Phase<Task> {
  readonly name: string;
  readonly strategy: Strategy;
  readonly steps: readonly Step<Task>[];
}

export interface Plan<Task> {
  readonly strategy: Strategy;
  readonly phases: readonly Phase<Task>[];
}

export interface Place {
  readonly phase: string;
  readonly step: string;
}

/** A task in a run. */
export interface Slot<Work> {
  /** Its position among all the tasks of the plan. */
  readonly index: number;
  readonly name: string;
  readonly done?: true;
  /** What it has to do. Dropped once it is done, or the run has ended. */
  readonly work?: Work;
}

export const CAUSES = ["install", "upgrade", "parameter", "request", "deletion"] as const;
export type Cause = (typeof CAUSES)[number];

export const STATES = ["PENDING", "IN_PROGRESS", "ERROR", "COMPLETE", "FATAL_ERROR", "CANCELLED"] as const;
export type State = (typeof STATES)[number];

export interface Ending {
  readonly state: "COMPLETE" | "FATAL_ERROR" | "CANCELLED";
  readonly time: string;
  readonly message?: string;
  /** The index of the task that failed. */
  readonly task?: number;
}

export interface Run<Work> extends Plan<Slot<Work>> {
  readonly id: string;
  readonly plan: string;
  readonly cause: Cause;
  readonly startedAt: string;
  readonly ending?: Ending;
}

/** How one attempt at a task went. An "ERROR" is retried. */
export interface Outcome {
  readonly state: "IN_PROGRESS" | "ERROR" | "COMPLETE" | "FATAL_ERROR";
  readonly message?: string;
}

export interface StepReport {
  readonly name: string;
  readonly state: State;
  readonly message?: string;
}

export interface Report {
  readonly state: State;
  /** Of the step that holds the plan up. */
  readonly message?: string;
  readonly phases: readonly {
    readonly name: string;
    readonly state: State;
    readonly steps: readonly StepReport[];
  }[];
}

export function mapTasks<From, To>(
  { strategy, phases }: Plan<From>,
  change: (task: From, place: Place, index: number) => To,
): Plan<To> {
  let index = 0;
  return {
    strategy,
    phases: phases.map((phase) => ({
      ...phase,
      steps: phase.steps.map(({ name, tasks }) => ({
        name,
        tasks: tasks.map((task) => change(task, { phase: phase.name, step: name }, index++)),
      })),
    })),
  };
}

export function tasksOf<Task>({ phases }: Plan<Task>): Task[] {
  return phases.flatMap(({ steps }) => steps.flatMap(({ tasks }) => tasks));
}

function front<Item>(strategy: Strategy, groups: readonly Item[][]): Item[] {
  return strategy === "parallel" ? groups.flat() : (groups.find((group) => group.length > 0) ?? []);
}

/** The unfinished tasks that wait for no other. There are none only when all are done. */
export function activeTasks<Work>({ strategy, phases }: Plan<Slot<Work>>): Slot<Work>[] {
  const inPhases = phases.map((phase) =>
    front(
      phase.strategy,
      phase.steps.map(({ tasks }) => tasks.filter(({ done }) => !done)),
    ),
  );
  return front(strategy, inPhases);
}

export function withTask<Work>(run: Run<Work>, changed: Slot<Work>): Run<Work> {
  return { ...run, ...mapTasks(run, (slot) => (slot.index === changed.index ? changed : slot)) };
}

export function withEnding<Work>(run: Run<Work>, ending: Ending): Run<Work> {
  return { ...run, ...mapTasks(run, ({ work: _work, ...slot }) => slot), ending };
}

const WORST_FIRST: readonly State[] = ["FATAL_ERROR", "CANCELLED", "ERROR", "IN_PROGRESS"];

function worstOf(parts: readonly Omit<StepReport, "name">[]): Omit<StepReport, "name"> {
  const state = WORST_FIRST.find((each) => parts.some((part) => part.state === each));
  if (!state) return { state: parts.every((part) => part.state === "COMPLETE") ? "COMPLETE" : "PENDING" };
  const message = parts.find((part) => part.state === state && part.message)?.message;
  return message ? { state, message } : { state };
}

/** The run as status shows it, given the last outcome of each task that was tried. */
export function reportOf<Work>(run: Run<Work>, outcomes: ReadonlyMap<number, Outcome>): Report {
  const { ending } = run;
  const active = new Set(activeTasks(run).map(({ index }) => index));
  const stateOf = ({ index, done }: Slot<Work>): Omit<StepReport, "name"> => {
    if (!active.has(index)) return { state: done ? "COMPLETE" : "PENDING" };
    if (!ending) return outcomes.get(index) ?? { state: "IN_PROGRESS" };
    return ending.task === index ? ending : { state: "CANCELLED" };
  };
  const phases = run.phases.map(({ name, steps }) => {
    const reports = steps.map((step) => ({ name: step.name, ...worstOf(step.tasks.map(stateOf)) }));
    return { name, state: worstOf(reports).state, steps: reports };
  });
  return { ...worstOf(phases.flatMap(({ steps }) => steps)), phases };
}
