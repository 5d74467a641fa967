// One reconcile: observe, ask the hook, check its whole answer, and only then write.
import type { Waiting } from "../../runtime/context.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { converge } from "./children/converge.ts";
import { type Family, observe } from "./children/family.ts";
import { keepRevisions } from "./children/revisions.ts";
import { roll } from "./children/rollout.ts";
import { wantedBy } from "./children/wanted.ts";
import type { Hook, ParentRule } from "./declaration.ts";
import { decorate } from "./parent.ts";
import { type Answer, parseAnswer } from "./protocol/answer.ts";
import { type Group, relatedTo } from "./protocol/related.ts";
import { syncRequest } from "./protocol/request.ts";
import { type Live, LONGEST_TIMER, type Round } from "./setup.ts";
import { reportFailure, setCompositeStatus, setDecoratedStatus, verdictOf } from "./status.ts";

export async function reconcile(
  round: Round,
  rule: ParentRule,
  finalizing: boolean,
): Promise<Waiting | undefined> {
  try {
    const waiting = await sync(round, rule, finalizing);
    return waiting && round.ctx.waiting(waiting.reason, waiting.message);
  } catch (error) {
    round.memo.rest = undefined;
    if (round.setup.type === "decorator") reportFailure(round, error);
    throw error;
  }
}

async function sync(round: Round, rule: ParentRule, finalizing: boolean): Promise<Waiting | undefined> {
  const { setup, parent, ctx, memo } = round;
  const hook = (finalizing && setup.hooks.finalize) || setup.hooks.sync;
  const family = await observe(round, finalizing);
  const related = await relatedTo(round);
  const inputs = rule.ignoreStatusChanges && !finalizing ? inputsOf(parent, family, related) : undefined;
  if (memo.rest && memo.rest.inputs === inputs && performance.now() < memo.rest.until) {
    await keepRevisions(round);
    resyncAfter(round, memo.rest.until - performance.now());
    return memo.rest.waiting;
  }

  const ask = (version: Live): Promise<Answer> => call(round, hook, version, family, related);
  // Cleaning up is an act, which `setpoint plan` lists and does not run.
  const answer = await (finalizing ? ctx.effect("call the finalize hook", () => ask(parent)) : ask(parent));
  if (!answer) return { reason: "Finalizing", message: "" };
  const { deletionTimestamp, finalizers = [] } = parent.metadata;
  if (finalizing && answer.finalized && deletionTimestamp) return undefined;

  const wanted = wantedBy(round, parent, answer, family);
  // Whoever deleted the parent this way has told the garbage collector what becomes of its children.
  const handsOff =
    deletionTimestamp && finalizers.some((name) => name === "orphan" || name === "foregroundDeletion");
  const rollout = handsOff
    ? undefined
    : await roll(round, family, wanted, async (old) => wantedBy(round, old, await ask(old), family));
  const composite = setup.type === "composite";
  const statusChanged = composite
    ? setCompositeStatus(round, answer, rollout?.progress)
    : await setDecoratedStatus(round, answer);
  const outcome = rollout && (await converge(round, family, rollout));
  const written = [...(outcome?.written ?? [])];
  if (!composite && (await decorate(round, answer))) written.push("metadata");
  if (statusChanged && !rule.ignoreStatusChanges && written.length === 0) written.push("status");

  const resync = Math.min(setup.resyncPeriod ?? Infinity, answer.resyncAfter ?? Infinity);
  resyncAfter(round, resync);
  const again = memo.delayAfter(written, parent.metadata.generation);
  if (again !== undefined) ctx.requeueAfter(again);
  if (finalizing) {
    const message = 'The finalize hook has not yet answered "finalized": true.';
    return answer.finalized ? undefined : { reason: "Finalizing", message };
  }
  const waiting = composite ? verdictOf(answer, rollout?.progress, outcome) : undefined;
  memo.rest =
    inputs && written.length === 0 ? { inputs, until: performance.now() + resync, waiting } : undefined;
  return waiting;
}

async function call(
  round: Round,
  hook: Hook,
  parent: Live,
  family: Family,
  related: Group[],
): Promise<Answer> {
  const { setup, ctx } = round;
  const request = syncRequest(setup, hook, parent, family, related);
  return parseAnswer(setup, hook, await setup.caller.call(hook, request, ctx.signal));
}

function resyncAfter({ ctx }: Round, delay: number): void {
  if (delay < Infinity) ctx.requeueAfter(Math.min(Math.max(delay, 0), LONGEST_TIMER), { background: true });
}

/** Names all that the hook would be shown, but for the parent's status. */
function inputsOf(live: Live, family: Family, related: readonly Group[]): string {
  const { metadata, status: _, ...parent } = live;
  const objects = [
    ...[...family.values()].map(({ live }) => live),
    ...related.flatMap((each) => each.objects),
  ];
  const versions = objects.map(({ metadata: { uid, resourceVersion } }) => `${uid}/${resourceVersion}`);
  return digest(stringifyJson([parent, metadata.labels, metadata.annotations, versions]), 20);
}
