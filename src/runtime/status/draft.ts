import { plainJson } from "../../wire/plain-json.ts";
import type { Context } from "../context.ts";
import { ReconcileError } from "../outcome.ts";
import type { Pass } from "../pass/pass.ts";
import { type ConditionState, STANDARD_CONDITIONS, type StatusEdit } from "./conditions.ts";

/** The status that a reconcile has set and that is not written yet. */
export class StatusDraft {
  readonly #pass: Pass;
  readonly #fields = new Map<string, unknown>();
  readonly #conditions = new Map<string, ConditionState | null>();

  constructor(pass: Pass) {
    this.#pass = pass;
  }

  get isEmpty(): boolean {
    return this.#fields.size + this.#conditions.size === 0;
  }

  setFields(fields: object): void {
    const standard = this.demandWritable() === "standard";
    for (const [name, value] of Object.entries(plainJson(fields, "status") as object)) {
      if (standard && (name === "conditions" || name === "observedGeneration")) {
        throw new ReconcileError(
          "StatusReserved",
          `status.${name} is kept by the framework. Use ctx.condition.`,
        );
      }
      this.#fields.set(name, value);
    }
  }

  setCondition(...[type, state]: Parameters<Context["condition"]>): void {
    if (this.demandWritable() === "standard" && STANDARD_CONDITIONS.includes(type)) {
      const remedy = "Return ctx.waiting() or throw instead.";
      throw new ReconcileError(
        "StatusReserved",
        `The ${type} condition follows how the reconcile ends. ${remedy}`,
      );
    }
    const status = state?.status === "Unknown" ? "Unknown" : state?.status ? "True" : "False";
    const extra = state?.extra && (plainJson(state.extra, "extra") as Record<string, unknown>);
    this.#conditions.set(
      type,
      state && { status, reason: state.reason, message: state.message ?? "", extra },
    );
  }

  /** Empties the draft, and returns what it held with Secrets' values hidden. */
  take(): StatusEdit {
    const pass = this.#pass;
    const edit: StatusEdit = {
      fields: new Map([...this.#fields].map(([name, value]) => [name, pass.redact(value)])),
      conditions: new Map(
        [...this.#conditions].map(([type, state]) => [
          type,
          state && {
            ...state,
            reason: pass.redact(state.reason),
            message: pass.redact(state.message),
            extra: pass.redact(state.extra),
          },
        ]),
      ),
    };
    this.#fields.clear();
    this.#conditions.clear();
    return edit;
  }

  demandWritable(): "standard" | "fields" {
    const { status, kind } = this.#pass.wiring.controller;
    this.#pass.demandActive();
    if (status !== "none") return status;
    const message = `This controller does not write the status of ${kind.kind}. To do so, declare status: "fields".`;
    throw new ReconcileError("StatusNotDeclared", message);
  }
}
