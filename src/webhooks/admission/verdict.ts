import type { Kind } from "../../schema/kind.ts";
import { stringifyJson } from "../../wire/json.ts";
import { oneLine } from "../../wire/text.ts";
import type { PatchStep } from "./patch.ts";

const MOST_REMARKS = 50;
const LONGEST_REMARK = 1024;

interface Denial {
  readonly field?: string;
  readonly message: string;
}

/** What a webhook said about one request, and the response that says it to the API server. */
export class Verdict {
  readonly #denials: Denial[] = [];
  readonly #warnings = new Set<string>();
  readonly #redact: (text: string) => string;

  constructor(redact: (text: string) => string) {
    this.#redact = redact;
  }

  get isDenied(): boolean {
    return this.#denials.length > 0;
  }

  deny(message: string, field?: string): void {
    if (this.#denials.length === MOST_REMARKS) return;
    this.#denials.push({ field: field && oneLine(String(field)), message: this.#clean(message) });
  }

  warn(message: string): void {
    if (this.#warnings.size < MOST_REMARKS) this.#warnings.add(this.#clean(message));
  }

  allowed(patch: readonly PatchStep[] = []): object {
    const encoded = patch.length > 0 && Buffer.from(stringifyJson(patch)).toString("base64");
    return this.#response(true, encoded ? { patchType: "JSONPatch", patch: encoded } : {});
  }

  denied({ group, kind }: Kind, name: string): object {
    const lines = this.#denials.map(({ field, message }) => (field ? `${field}: ${message}` : message));
    const message = lines.join("; ");
    if (this.#denials.every(({ field }) => !field)) {
      return this.#response(false, { status: { code: 403, reason: "Forbidden", message } });
    }
    // For "Invalid", kubectl prints the causes in place of the message, as it does for the server's own checks.
    const causes = this.#denials.map(({ field, message }) => ({
      reason: "FieldValueInvalid",
      field: field || kind,
      message,
    }));
    const details = { group, kind, name, causes };
    return this.#response(false, { status: { code: 422, reason: "Invalid", message, details } });
  }

  failed(message: string): object {
    const status = { code: 500, reason: "InternalError", message: this.#clean(message) };
    return this.#response(false, { status });
  }

  #response(allowed: boolean, rest: object): object {
    return { allowed, ...rest, ...(this.#warnings.size > 0 && { warnings: [...this.#warnings] }) };
  }

  #clean(text: string): string {
    return oneLine(this.#redact(String(text)), LONGEST_REMARK).toWellFormed();
  }
}
