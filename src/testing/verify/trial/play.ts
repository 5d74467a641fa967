import { brokenInvariantOf, differing, leftoversOf, lostVolumeOf, stuckOf } from "../judge/checks.ts";
import type { Reference } from "../judge/reference.ts";
import { type Snapshot, titleOf } from "../judge/state.ts";
import { Inconclusive, Violation } from "../judge/violation.ts";
import type { Step } from "../scenario.ts";
import type { Lane } from "../world/lanes.ts";
import type { Stage } from "../world/stage.ts";
import { complaintOf } from "../world/workloads.ts";
import { LINGER, type Manner } from "./pace.ts";
import { describeWrite, type Recording } from "./recording.ts";
import { Run } from "./run.ts";
import type { Scene, Trial } from "./trial.ts";

/** What a run is held against. A clean run has neither. */
export interface Standard {
  /** Clean runs of the same steps. */
  readonly clean?: Reference;
  /** For each step, clean runs that went straight there. */
  readonly alone?: readonly (Reference | undefined)[];
}

/** Plays the steps, deletes everything, and leaves the lane as it found it. */
export async function play(
  stage: Stage,
  lane: Lane,
  trial: Trial,
  manner: Manner,
  standard: Standard = {},
): Promise<Recording> {
  const performance = new Performance(new Run(stage, lane, manner), trial, standard);
  try {
    await performance.perform();
    return performance.recording();
  } catch (error) {
    if (error instanceof Violation) return { ...performance.recording(), violation: error };
    if (error instanceof Inconclusive) return { ...performance.recording(), inconclusive: error.message };
    throw error;
  } finally {
    await performance.run.finish();
  }
}

class Performance implements Scene {
  readonly run: Run;
  readonly steps: readonly Step[];
  readonly step: number;
  readonly versions: string[] = [];
  strictness: Scene["strictness"] = "exact";
  lives = 1;
  cutShort = false;
  readonly #fault: Trial["fault"];
  readonly #standard: Standard;
  readonly #states: Snapshot[] = [];
  readonly #complaints: (string | undefined)[] = [];
  #fired = false;

  constructor(run: Run, { steps, fault }: Trial, standard: Standard) {
    this.run = run;
    this.steps = steps;
    this.step = fault?.step ?? -1;
    this.#fault = fault;
    this.#standard = standard;
  }

  fire(what: string): void {
    this.#fired = true;
    this.run.story.push(`Fault: ${what}.`);
  }

  recording(): Recording {
    const { traffic, ledger, story } = this.run;
    return {
      states: this.#states,
      complaints: this.#complaints,
      writes: [...traffic.writes],
      lostClaims: [...ledger.lostClaims],
      stirred: Array.from(
        ledger.stirred,
        (names) => new Set([...(names ?? [])].filter((name) => traffic.watched.has(name))),
      ),
      mayReadStale: traffic.mayReadStale,
      strayed: traffic.strayed,
      story: [...story],
      fired: this.#fired,
      step: ledger.step,
    };
  }

  async perform(): Promise<void> {
    const { run, steps } = this;
    await run.start();
    if (run.manner === "first" || run.manner === "careful") await run.settle();
    if (run.manner === "first") run.stage.habits.watches = run.traffic.watches;
    for (const [at, step] of steps.entries()) {
      if (this.cutShort) break;
      await this.#take(at, async () => {
        run.story.push(`Apply ${step.title}.`);
        await run.apply(step);
        this.versions[at] = run.version;
      });
      if (!run.isUp && this.#fault?.duringNext) continue;
      await this.#judge(at);
      this.#states[at] = run.ledger.snapshot();
      this.#complaints[at] = this.#complaint(at);
      if (at !== this.step || !this.#fault?.after) continue;
      await this.#fault.after(this);
      await this.#judge(at);
    }
    await this.#deleteAll();
  }

  async #take(at: number, act: () => Promise<void>): Promise<void> {
    this.run.traffic.enter(at);
    const hook =
      at === this.step ? this.#fault?.during : at === this.step + 1 ? this.#fault?.duringNext : undefined;
    await (hook ? hook(this, act) : act());
  }

  async #judge(at: number): Promise<void> {
    const { run } = this;
    const { clean, alone } = this.#standard;
    const reference = clean ?? alone?.[at];
    const check = clean ? "end-state" : "history";
    const message = clean
      ? "The state differs from the clean run's."
      : "The state differs from that of going straight there.";
    const lingers = at === this.steps.length - 1 && run.manner !== "quick" && run.manner !== "clean";
    const differs = (): Violation | undefined => {
      const strictness = clean ? this.strictness : "loose";
      if (!reference || strictness === "none" || run.stage.muted.has(check)) return undefined;
      return differing(check, message, reference.compare(clean ? at : 0, run.ledger.snapshot(), strictness));
    };
    await run.settle({
      window: lingers ? LINGER : 0,
      goal: async () =>
        this.cutShort ? undefined : (this.#lostVolume(at) ?? differs() ?? (await brokenInvariantOf(run))),
      unfinished: () => !reference && !this.cutShort && this.#seemsUnfinished(at),
    });
  }

  #lostVolume(at: number): Violation | undefined {
    const { clean } = this.#standard;
    return clean && !this.run.stage.muted.has("volumes")
      ? lostVolumeOf(this.run, clean, at, this.lives)
      : undefined;
  }

  #seemsUnfinished(at: number): boolean {
    const { run } = this;
    const complaints = run.parents().map(({ object }) => complaintOf(object));
    if (complaints.some((complaint) => complaint && !complaint.final)) return true;
    const trusted = run.stage.subject.native && (at > 0 || run.manner !== "first");
    return !trusted && !run.traffic.writes.some(({ step }) => step === at);
  }

  /** A spec that the schema allows may still be one that the operator cannot, or will not, carry out. */
  #complaint(at: number): string | undefined {
    const { traffic, lane } = this.run;
    for (const { address, object } of this.run.parents()) {
      const complaint = complaintOf(object);
      if (complaint) return `${titleOf(address, lane.namespace)} reports ${complaint.text}`;
    }
    const writes = traffic.writes.filter(({ step }) => step === at);
    const refused = writes.find(({ code }) => code === 400 || code === 403 || code === 422);
    return refused && `the server answered the ${describeWrite(refused)} with ${refused.code}`;
  }

  async #deleteAll(): Promise<void> {
    const { run } = this;
    const [at, parents] = [this.steps.length, run.parents()];
    await this.#take(at, async () => {
      if (!this.cutShort) run.story.push("Delete everything.");
      await run.remove(parents);
    });
    // What the parents refer to, such as credentials, stays until their finalizers are done with it.
    const uids = new Set(parents.map(({ object }) => object.metadata.uid));
    const others = run.ledger
      .sightings()
      .filter(({ origin, object }) => origin === "scenario" && !uids.has(object.metadata.uid));
    if (others.length > 0) {
      await run.settle({ goal: () => (run.stage.muted.has("stuck") ? undefined : stuckOf(run, parents)) });
      await run.remove(others);
    }
    await run.settle({ goal: () => this.#lostVolume(at) ?? leftoversOf(run) });
  }
}
