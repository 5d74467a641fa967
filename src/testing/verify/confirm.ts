import type { Laboratory, Outcome } from "./laboratory.ts";
import type { Step } from "./scenario.ts";
import type { Trial } from "./trial/trial.ts";

/** Of this many replays, two must fail as the trial did. */
const REPLAYS = 3;

/** What tells one bug from another. */
export function signatureOf({ recording: { violation } }: Outcome): string | undefined {
  return violation && `${violation.check} ${violation.about}`;
}

/** A quick run does not wait for writes that come now and then. */
function mannerFor({ recording }: Outcome): "quick" | "careful" {
  return recording.violation?.check === "writes-stop" ? "careful" : "quick";
}

/**
 * Replays a failed trial with nothing else running: first with all the patience that was asked for, and
 * against a fresh control. Gives that replay if the failure is real.
 */
export async function confirm(laboratory: Laboratory, suspect: Outcome): Promise<Outcome | undefined> {
  const isSame = ({ recording, trial }: Outcome): boolean =>
    trial === suspect.trial && recording.violation?.check === suspect.recording.violation?.check;
  let careful: Outcome | undefined;
  for (let replay = 1; replay <= REPLAYS; replay++) {
    const outcome = await laboratory.try(suspect.trial, careful ? mannerFor(suspect) : "careful");
    if (!isSame(outcome)) {
      if (!careful && replay === REPLAYS - 1) return undefined;
    } else if (careful) return careful;
    else careful = outcome;
  }
  return undefined;
}

/** The shortest scenario that still fails in the same way, or the shortest so far when time is up. */
export async function shrink(
  laboratory: Laboratory,
  found: Outcome,
  hasTime: () => boolean,
): Promise<Outcome> {
  let best = found;
  for (let smaller = true; smaller; ) {
    smaller = false;
    for (const trial of smallerTrials(best)) {
      if (!hasTime()) return best;
      const isSame = (outcome: Outcome): boolean =>
        outcome.trial === trial &&
        signatureOf(outcome) === signatureOf(found) &&
        outcome.recording.fired === found.recording.fired;
      const outcome = await laboratory.try(trial, mannerFor(found));
      // Once may be the machine's load.
      if (!isSame(outcome) || !isSame(await laboratory.try(trial, mannerFor(found)))) continue;
      [best, smaller] = [outcome, true];
      break;
    }
  }
  return best;
}

/** The trial up to where it failed, less one step or one object. */
export function* smallerTrials({ trial, recording }: Outcome): Generator<Trial> {
  const steps = trial.steps.slice(0, recording.step + 1);
  const fault = recording.fired ? trial.fault : trial.fault && { step: -1 };
  for (let at = steps.length - 1; at >= 0 && steps.length > 1; at--) {
    // A fault in the first step's place moves on to the next.
    const step = fault && (at < fault.step || fault.step === steps.length - 1 ? fault.step - 1 : fault.step);
    yield { id: trial.id, steps: steps.toSpliced(at, 1), fault: fault && { ...fault, step: step ?? 0 } };
  }
  for (const [at, step] of steps.entries()) {
    for (const object of step.objects.length > 1 ? step.objects : []) {
      const objects = step.objects.filter((each) => each !== object);
      const title = `${step.title}, without ${object.kind} ${object.metadata?.name}`;
      yield { id: trial.id, steps: steps.with(at, { ...step, title, objects } satisfies Step), fault };
    }
  }
}
