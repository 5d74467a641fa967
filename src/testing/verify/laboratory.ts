import { stringifyJson } from "../../wire/json.ts";
import { Reference } from "./judge/reference.ts";
import { flattened, type Step } from "./scenario.ts";
import type { Manner } from "./trial/pace.ts";
import { play, type Standard } from "./trial/play.ts";
import type { Recording } from "./trial/recording.ts";
import type { Trial } from "./trial/trial.ts";
import type { Lanes } from "./world/lanes.ts";
import type { Stage } from "./world/stage.ts";

/** A run, and the trial that it was of. That is a clean one if the trial's own reference failed. */
export interface Outcome {
  readonly trial: Trial;
  readonly recording: Recording;
}

function keyOf(steps: readonly Step[]): string {
  return stringifyJson(steps.map(({ objects }) => objects));
}

/** Runs trials, and records the clean runs that each must be held against. */
export class Laboratory {
  readonly stage: Stage;
  readonly lanes: Lanes;
  /** The scenario's own reference, whose masks hold for its variants too. */
  base: Reference | undefined;
  readonly #clean = new Map<string, Promise<Recording>[]>();
  readonly #controlled = new Set<string>();

  constructor(stage: Stage, lanes: Lanes) {
    this.stage = stage;
    this.lanes = lanes;
  }

  play(trial: Trial, manner: Manner, standard?: Standard): Promise<Recording> {
    return this.lanes.use((lane) => play(this.stage, lane, trial, manner, standard));
  }

  /** Takes these as the clean runs of the steps. */
  keep(steps: readonly Step[], runs: readonly Recording[]): void {
    this.#clean.set(
      keyOf(steps),
      runs.map((run) => Promise.resolve(run)),
    );
  }

  /** A careful trial gets one more clean run, as a control: what differs with no fault is no finding. */
  async try(trial: Trial, manner: "quick" | "careful"): Promise<Outcome> {
    const { id, steps, fault } = trial;
    if (id.startsWith("clean"))
      return { trial, recording: await this.play(trial, manner === "quick" ? "clean" : manner) };
    const scenarios = fault ? [steps] : steps.map((_, at) => [flattened(steps.slice(0, at + 1))]);
    const references: (Reference | undefined)[] = [];
    for (const scenario of scenarios) {
      const runs = await this.#cleanRuns(scenario, fault ? 2 : 1, manner === "careful");
      const [first, ...others] = runs.filter(({ states }) => states.length === scenario.length);
      const failed = runs.find(({ violation }) => violation && !this.stage.muted.has(violation.check));
      if (failed && (!first || (!fault && manner === "quick")))
        return { trial: { id: `clean:${id}`, steps: scenario }, recording: failed };
      if (!first && fault && runs[0])
        return {
          trial,
          recording: { ...runs[0], violation: undefined, inconclusive: "Its clean run failed." },
        };
      references.push(
        first && (fault || this.#wasCarriedOut(first))
          ? new Reference([first, ...others], this.base)
          : undefined,
      );
    }
    return {
      trial,
      recording: await this.play(trial, manner, fault ? { clean: references[0] } : { alone: references }),
    };
  }

  /** An operator that turns a spec down may rightly keep what it made for the one before. */
  #wasCarriedOut({ complaints, states }: Recording): boolean {
    const hasChildren = (run: Pick<Recording, "states">): boolean =>
      run.states.some(({ sightings }) => sightings.some(({ origin }) => origin === "child"));
    return !complaints[0] && (hasChildren({ states }) || !this.base?.runs.some(hasChildren));
  }

  #cleanRuns(steps: readonly Step[], least: number, control: boolean): Promise<Recording[]> {
    const runs = this.#clean.get(keyOf(steps)) ?? [];
    this.#clean.set(keyOf(steps), runs);
    const trial = { id: "clean", steps };
    while (runs.length < least) runs.push(this.play(trial, "clean"));
    if (control && !this.#controlled.has(keyOf(steps))) {
      this.#controlled.add(keyOf(steps));
      runs.push(Promise.allSettled(runs).then(() => this.play(trial, "careful")));
    }
    return Promise.all(runs);
  }
}
