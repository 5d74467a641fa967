import { isOperator, type Operator } from "../../runtime/operator.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { Cleanup } from "../cleanup.ts";
import { firstOf, generatedSteps, prepare, proveCollection, withEdit } from "./baseline.ts";
import { Inquiry, type Replay } from "./inquiry.ts";
import { Laboratory } from "./laboratory.ts";
import { CannotVerifyError } from "./names.ts";
import { type CommandOperator, type Settings, settingsOf, type VerifyOptions } from "./options.ts";
import type { VerifyReport } from "./report.ts";
import { stepsOf } from "./scenario.ts";
import { commandSubject } from "./subject/command.ts";
import { nativeSubject } from "./subject/native.ts";
import type { Subject } from "./subject/subject.ts";
import { Lanes } from "./world/lanes.ts";
import { Stage } from "./world/stage.ts";

const STAND_IN =
  "The cluster has no nodes: a stand-in marked Pods ready, completed Jobs and bound volume claims.";

/**
 * Records a clean run of a scenario, replays it once for each fault, and reports what then goes wrong.
 * It rejects if the operator will not start, or the server rejects the scenario.
 */
export async function verify(
  operator: Operator | CommandOperator,
  options: VerifyOptions = {},
): Promise<VerifyReport> {
  if (
    !isOperator(operator) &&
    (typeof operator?.command !== "string" || typeof operator.manifests !== "string")
  )
    throw new CannotVerifyError("verify() needs an operator, or { command, manifests }.");
  const subject = isOperator(operator) ? nativeSubject(operator) : commandSubject(operator);
  return verifySubject(
    subject,
    options,
    (seed, trial) => `add the options ${JSON.stringify({ seed, only: [trial] })}`,
  );
}

export async function verifySubject(
  subject: Subject,
  options: VerifyOptions,
  replay: Replay,
): Promise<VerifyReport> {
  const cleanup = new Cleanup("verification");
  let report: VerifyReport;
  try {
    report = await examine(subject, settingsOf(options), cleanup, replay);
  } catch (error) {
    // The first failure is the one that explains.
    await cleanup.run().catch(() => {});
    options.signal?.throwIfAborted();
    throw error instanceof SetpointError && !(error instanceof CannotVerifyError)
      ? new CannotVerifyError(messageOf(error), { cause: error })
      : error;
  }
  // Minutes of work are not lost to an object that would not go.
  return cleanup.run().then(
    () => report,
    (error: unknown) => ({ ...report, notes: [...report.notes, `Cleaning up failed: ${messageOf(error)}`] }),
  );
}

async function examine(
  subject: Subject,
  settings: Settings,
  cleanup: Cleanup,
  replay: Replay,
): Promise<VerifyReport> {
  const { scenario, samples, seed, progress } = settings;
  const began = performance.now();
  const written = scenario ?? samples;
  const drafts = written ? [stepsOf(written)] : generatedSteps(subject, seed).map((step) => [step]);
  const stage = await Stage.open(subject, settings, cleanup);
  // Installing Kubernetes' programs, the first time, is no part of the budget.
  const deadline = performance.now() + settings.budget;
  const choices = await Promise.all(drafts.map((steps) => prepare(stage, steps)));
  const [likeliest = []] = choices;
  progress?.("Proving that the garbage collector works");
  const lanes = await Lanes.open(
    stage,
    likeliest.flatMap(({ objects }) => objects),
  );
  await proveCollection(stage, likeliest);

  progress?.("Recording clean runs");
  const laboratory = new Laboratory(stage, lanes);
  const inquiry = new Inquiry(laboratory, deadline, replay);
  const clean = await inquiry.judgeClean(await firstOf(laboratory, choices));
  if (clean) await inquiry.runTrials(scenario ? clean : await withEdit(laboratory, clean));

  const { grants } = stage.identity;
  const complaint = clean?.runs[0].complaints.at(-1);
  const notes = [
    !stage.hasNodes && STAND_IN,
    ...subject.notes,
    !grants && "The manifests hold no RBAC, so the operator ran as an administrator.",
    complaint && `Little may have been tried, since in the clean run ${complaint}`,
    lanes.reason && `Trials ran one at a time, since ${lanes.reason}.`,
    ...inquiry.notes,
  ];
  return {
    operator: subject.name,
    seed,
    findings: inquiry.findings,
    trials: [...inquiry.results.values()],
    untried: inquiry.untried,
    waived: settings.waive,
    // Setpoint's Leases are for replicas, and a trial has one.
    unusedPermissions:
      clean &&
      grants &&
      stage.usage
        .unused(grants)
        .filter(({ resource }) => !(subject.native && resource.startsWith("leases."))),
    masked: laboratory.base?.masks ?? [],
    workloads: stage.hasNodes ? "nodes" : "stand-in",
    notes: notes.filter((note) => typeof note === "string"),
    seconds: Math.round(performance.now() - began) / 1000,
  };
}
