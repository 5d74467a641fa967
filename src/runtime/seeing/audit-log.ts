import { appendFileSync, closeSync, openSync } from "node:fs";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { jsonLine, type Logger } from "../log.ts";
import type { Registry, Value } from "./registry.ts";

/** Appends lines of JSON to a file, or for "-" to standard output. Nothing is buffered, so a crash loses none. */
export class AuditLog {
  readonly #file: number | undefined;
  readonly #log: Logger;
  readonly #lost: Value;
  #failing = false;

  constructor(path: string, log: Logger, registry: Registry) {
    this.#log = log;
    this.#lost = registry.counter({
      name: "setpoint_audit_records_lost_total",
      help: "Records that the audit log could not take.",
    })();
    try {
      this.#file = path === "-" ? undefined : openSync(path, "a", 0o600);
    } catch (error) {
      throw new SetpointError(
        `Cannot open the audit log (${messageOf(error)}): name a file that can be written, or "-".`,
      );
    }
  }

  write(entry: object): void {
    // A failed write may have left half a line.
    const line = `${this.#failing ? "\n" : ""}${jsonLine(entry)}`;
    if (this.#file === undefined) return void process.stdout.write(line, (error) => this.#note(error));
    try {
      appendFileSync(this.#file, line);
      this.#note(undefined);
    } catch (error) {
      this.#note(error);
    }
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
  }

  #note(error: unknown): void {
    if (error) this.#lost.add();
    if (error && !this.#failing)
      this.#log.error("Cannot write the audit log, so records are being lost", { error: messageOf(error) });
    this.#failing = Boolean(error);
  }
}
