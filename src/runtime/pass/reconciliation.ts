import { isApiError } from "../../client/errors.ts";
import { unlessAborted } from "../../client/waiting.ts";
import { messageOf } from "../../wire/errors.ts";
import { merged, type Stored } from "../../wire/object.ts";
import { Children } from "../children/children.ts";
import { recallDeparted } from "../children/family.ts";
import { PAUSE_ANNOTATION } from "../children/marks.ts";
import type { Controller } from "../controller.ts";
import {
  FINALIZED,
  type Outcome,
  outcomeOf,
  READY,
  ReconcileError,
  SUPERSEDED,
  SupersededError,
  TerminalError,
} from "../outcome.ts";
import { standardEdit } from "../status/conditions.ts";
import { StatusDraft } from "../status/draft.ts";
import { Primary } from "../status/primary.ts";
import { isLeaving } from "../wiring.ts";
import { Calls } from "./calls.ts";
import type { Pass } from "./pass.ts";
import { contextOf, type Parts } from "./reconcile-context.ts";

/** How a reconcile ended, and what it asked to happen next. Its text is redacted. */
export interface Conclusion extends Outcome {
  readonly requeueAt?: number;
  readonly background?: boolean;
  /** A write failed and the reconcile carried on, so it must be retried whatever its result. */
  readonly incomplete: boolean;
}

const PAUSED: Outcome = {
  result: "paused",
  reason: "Paused",
  message: `Nothing is reconciled or finalized until the annotation ${PAUSE_ANNOTATION} is removed.`,
};

/** The steps of one reconcile, from the finalizer to the status. */
export class Reconciliation {
  readonly #parts: Parts;
  readonly #generation: number | undefined;

  constructor(pass: Pass) {
    const primary = new Primary(pass);
    const children = new Children(pass, primary);
    this.#parts = { pass, primary, children, calls: new Calls(), draft: new StatusDraft(pass), requests: {} };
    this.#generation = pass.parent.metadata.generation;
  }

  /** Never rejects, and ends soon after the pass's signal aborts, even if the author's code hangs. */
  async run(): Promise<Conclusion> {
    const { pass, calls, requests } = this.#parts;
    // It stops listening afterwards. Only a full collection frees a signal, and with it all that it listens for.
    let outcome = await unlessAborted(this.#act(), [pass.signal]).catch(outcomeOf);
    pass.end();
    pass.memory.held?.sweep();
    outcome = requests.superseded ? SUPERSEDED : this.#redacted(outcome);
    if (outcome.result !== "superseded") {
      outcome = await this.#conclude(outcome).catch((error: unknown) => this.#redacted(outcomeOf(error)));
    }
    const { requeueAt, background } = requests;
    return merged(outcome, { requeueAt, background, incomplete: calls.failed });
  }

  async #act(): Promise<Outcome> {
    const { pass, primary, children, calls } = this.#parts;
    const { reconcile, finalize, kind } = pass.wiring.controller;
    const { annotations } = pass.parent.metadata;
    if (annotations?.[PAUSE_ANNOTATION] === "true") return PAUSED;

    if (isLeaving(pass.wiring.controller, pass.parent.metadata)) {
      const outcome = finalize ? await this.#call(finalize, await this.#object()) : READY;
      if (outcome.result !== "ready") return outcome;
      if (calls.failed)
        throw new ReconcileError(
          "CleanupIncomplete",
          "A write failed during finalize, which will run again.",
        );
      await children.deleteDistant();
      return FINALIZED;
    }

    let object = await this.#object();
    const problems = kind.definition?.problems(object) ?? [];
    if (problems.length > 0) throw new TerminalError("InvalidSpec", problems.join("; "));
    if (finalize && !primary.hasFinalizer) {
      await primary.addFinalizer();
      object = await this.#object();
    }
    const outcome = await this.#call(reconcile, object);
    if (outcome.result === "ready" && !calls.failed) await children.prune();
    return outcome;
  }

  async #object(): Promise<Stored> {
    const { pass } = this.#parts;
    const object = await pass.present(pass.wiring.controller.kind, pass.parent);
    if (object?.metadata.resourceVersion !== pass.parent.metadata.resourceVersion)
      throw new SupersededError();
    return object;
  }

  async #call(step: Controller["reconcile"], object: Stored): Promise<Outcome> {
    const { pass, calls, requests } = this.#parts;
    if (pass.memory.departed?.length) await recallDeparted(pass);
    let returned: unknown;
    let mistake: ReconcileError | undefined;
    try {
      returned = await step(object, contextOf(this.#parts));
    } finally {
      mistake = await calls.finish();
    }
    if (mistake) throw mistake;
    if (requests.superseded) throw new SupersededError();
    // The types allow both: an error returned for thrown, and a reason that ctx.waiting did not make.
    if (returned instanceof Error) throw returned;
    const waiting = requests.waiting ?? asWaiting(returned);
    return waiting ? { result: "waiting", ...waiting } : READY;
  }

  /** Runs after the deadline too, so it uses the lasting client. */
  async #conclude(outcome: Outcome): Promise<Outcome> {
    const { pass, primary, draft } = this.#parts;
    const { controller, events } = pass.wiring;
    const client = pass.lastingClient;
    if (outcome.result === "finalized") {
      if (!draft.isEmpty) await primary.writeStatus(client, [draft.take()]);
      await primary.removeFinalizer(client);
      return outcome;
    }
    const standard = controller.status === "standard";
    let final = outcome;
    let wrote = false;
    try {
      const edits = [draft.take(), ...(standard ? [standardEdit(outcome, this.#generation)] : [])];
      wrote = controller.status !== "none" && (await primary.writeStatus(client, edits));
    } catch (error) {
      if (!standard || !isApiError(error, 400, 413, 422, 500)) throw error;
      // The author's fields may be what the server refuses; the conditions alone can still say so.
      const message = `The server refused the status: ${messageOf(error)}`;
      if (outcome.result !== "failed")
        final = this.#redacted(outcomeOf(new ReconcileError("StatusRefused", message)));
      wrote = await primary.writeStatus(client, [standardEdit(final, this.#generation)]);
    }
    const failure = final.result === "failed" || final.result === "stalled" ? final.message : undefined;
    if (failure !== undefined && failure !== pass.memory.lastFailure && (wrote || !standard)) {
      events.record(client, pass.parent, { type: "Warning", reason: final.reason, message: failure });
    }
    pass.memory.lastFailure = failure;
    return final;
  }

  #redacted(outcome: Outcome): Outcome {
    const { pass } = this.#parts;
    if (!pass.memory.redactor) return outcome;
    return { ...outcome, reason: pass.redact(outcome.reason), message: pass.redact(outcome.message) };
  }
}

function asWaiting(returned: unknown): Pick<Outcome, "reason" | "message"> | undefined {
  const { reason, message = "" } = (returned ?? {}) as { reason?: unknown; message?: unknown };
  return typeof reason === "string" ? { reason, message: String(message) } : undefined;
}
