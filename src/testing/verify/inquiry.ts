import { type Baseline, referenceOf } from "./baseline.ts";
import { confirm, shrink, signatureOf } from "./confirm.ts";
import type { Laboratory, Outcome } from "./laboratory.ts";
import { CannotVerifyError } from "./names.ts";
import { editsOf, MOST_EDITS, planOf } from "./plan.ts";
import { type Finding, storyOf, type TrialResult } from "./report.ts";
import type { Recording } from "./trial/recording.ts";
import { familyOf, type Trial } from "./trial/trial.ts";

/** Gives the words that replay one trial. */
export type Replay = (seed: number, trial: string) => string;

/** With one of these in the clean run, there is no state to hold a trial against. */
const FATAL = ["survives", "forbidden", "writes-stop"];

/** Runs the trials within the budget, and turns the failures that replay into findings. */
export class Inquiry {
  readonly findings: Finding[] = [];
  readonly results = new Map<string, TrialResult>();
  readonly untried: string[] = [];
  readonly notes: string[] = [];
  readonly #laboratory: Laboratory;
  readonly #deadline: number;
  readonly #replay: Replay;

  constructor(laboratory: Laboratory, deadline: number, replay: Replay) {
    this.#laboratory = laboratory;
    this.#deadline = deadline;
    this.#replay = replay;
  }

  /** Reports what is wrong with no fault at all. Gives a whole clean run, unless there can be none. */
  async judgeClean({ steps, runs: [first] }: Baseline): Promise<Baseline | undefined> {
    const { stage } = this.#laboratory;
    const trial = { id: "clean", steps };
    let recording = first;
    for (let tries = 0; recording.violation; tries++) {
      const { check } = recording.violation;
      const real = await this.#investigate([{ trial, recording }]);
      if (real && FATAL.includes(check)) {
        this.notes.push("No fault was tried, since the clean run fails: mend that, or waive it.");
        return undefined;
      }
      if (real) {
        stage.muted.add(check);
        this.notes.push(`The clean run fails "${check}", so trials were not checked for it.`);
      } else if (tries >= 3) {
        throw new CannotVerifyError(
          `Clean runs fail now and then, so none can serve as a reference. ${recording.violation.message}`,
        );
      }
      if (recording.states.length === steps.length) break;
      recording = await this.#laboratory.play(trial, "first");
    }
    if (recording.inconclusive) throw new CannotVerifyError(recording.inconclusive);
    if (this.findings.length === 0)
      this.results.set(trial.id, { id: trial.id, outcome: "passed", seconds: 0 });
    return { steps, runs: [recording] };
  }

  async runTrials(baseline: Baseline): Promise<void> {
    const { stage, lanes } = this.#laboratory;
    const queue = await this.#plan(baseline);
    const [total, suspects] = [queue.length, new Map<string, Outcome[]>()];
    let done = 0;
    stage.settings.onTrial?.(done, total);
    // A replay must not pass for lack of time.
    const isDue = (): boolean =>
      this.#hasTime() || Boolean(stage.settings.only?.includes(queue[0]?.id ?? ""));
    const work = async (): Promise<void> => {
      for (let trial; isDue() && (trial = queue.shift()); stage.settings.onTrial?.(++done, total)) {
        const began = performance.now();
        const outcome = await this.#laboratory.try(trial, "quick");
        this.results.set(trial.id, {
          id: trial.id,
          ...verdictOf(trial, outcome.recording),
          seconds: Math.round(performance.now() - began) / 1000,
        });
        const signature = signatureOf(outcome);
        if (signature) suspects.set(signature, [...(suspects.get(signature) ?? []), outcome]);
      }
    };
    // Each must be over, and its lane swept, before the cluster goes.
    const ends = await Promise.allSettled(
      Array.from({ length: lanes.width }, () =>
        work().finally(() => this.untried.push(...queue.splice(0).map(({ id }) => id))),
      ),
    );
    for (const end of ends) if (end.status === "rejected") throw end.reason;
    for (const alike of suspects.values()) await this.#investigate(alike);
  }

  async #plan(baseline: Baseline): Promise<Trial[]> {
    const { subject, settings } = this.#laboratory.stage;
    const { seed, only, waive } = settings;
    const reference = await referenceOf(this.#laboratory, baseline);
    const edits = editsOf(subject, baseline.steps, seed);
    if (edits.length > MOST_EDITS)
      this.notes.push(`Of ${edits.length} generated changes, this seed picks ${MOST_EDITS}.`);
    if (!reference.runs[0].mayReadStale)
      this.notes.push("No stale view was tried: the operator asks only for lists that cannot be stale.");
    const all = planOf(baseline.steps, reference, edits.slice(0, MOST_EDITS), settings);
    const picks = (wanted: string, { id }: Trial): boolean => `${id}:`.startsWith(`${wanted}:`);
    const unknown = only?.find(
      (wanted) => wanted !== "clean" && wanted.includes(":") && !all.some((trial) => picks(wanted, trial)),
    );
    if (unknown)
      throw new CannotVerifyError(
        `This run has no trial "${unknown}": give the seed and the scenario of the run that named it.`,
      );
    return all.filter(
      (trial) =>
        !Object.hasOwn(waive, familyOf(trial)) && (only?.some((wanted) => picks(wanted, trial)) ?? true),
    );
  }

  #hasTime(): boolean {
    return performance.now() < this.#deadline;
  }

  /** Replays trials that failed alike until one is borne out. The first is replayed even past the budget. */
  async #investigate(suspects: readonly Outcome[]): Promise<boolean> {
    const { settings } = this.#laboratory.stage;
    const inOrder = suspects.toSorted((a, b) => a.recording.story.length - b.recording.story.length);
    const idOf = ({ trial }: Outcome): string => trial.id.replace(/^clean:/, "");
    for (const [at, suspect] of inOrder.entries()) {
      const id = idOf(suspect);
      const result = {
        seconds: 0,
        ...this.results.get(id),
        id,
        detail: suspect.recording.violation?.message,
      };
      if (at > 0 && !this.#hasTime()) {
        this.results.delete(id);
        this.untried.push(id);
        continue;
      }
      settings.progress?.(`Replaying ${id}, which failed "${suspect.recording.violation?.check}"`);
      const confirmed = await confirm(this.#laboratory, suspect);
      this.results.set(id, { ...result, outcome: confirmed ? "failed" : "unconfirmed" });
      if (!confirmed) continue;
      const { trial, recording } = await shrink(this.#laboratory, confirmed, () => this.#hasTime());
      const { check = "", message = "", diff = [] } = recording.violation ?? {};
      const finding = {
        check,
        message,
        trial: id,
        scenario: trial.steps.slice(0, recording.step + 1).map(({ title, objects }) => ({ title, objects })),
        steps: recording.story,
        diff,
        alsoIn: inOrder.slice(at + 1).map(idOf),
        replay: this.#replay(settings.seed, id),
      };
      this.findings.push({ ...finding, story: storyOf(finding) });
      return true;
    }
    return false;
  }
}

function verdictOf(
  { fault }: Trial,
  { violation, inconclusive, fired }: Recording,
): Pick<TrialResult, "outcome" | "detail"> {
  if (violation) return { outcome: "failed", detail: violation.message };
  if (inconclusive) return { outcome: "inconclusive", detail: inconclusive };
  return { outcome: fault && !fired ? "missed" : "passed" };
}
