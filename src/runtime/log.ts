import { stringifyJson } from "../wire/json.ts";
import { merged } from "../wire/object.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
/** How much a line matters. A log leaves out those below its own level. */
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFields = Readonly<Record<string, unknown>>;

/** One line of the log. */
export interface LogEntry extends LogFields {
  readonly time: string;
  readonly level: LogLevel;
  readonly message: string;
}

/** Where log entries go. */
export type LogSink = (entry: LogEntry) => void;

/** A structured logger. */
export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

/** The root of a log, or a branch that adds fields to each entry and may rewrite its text. */
export class Log implements Logger {
  readonly #sink: LogSink;
  readonly #level: LogLevel;
  readonly #fields: LogFields;
  readonly #clean: (text: string) => string;

  constructor(
    sink: LogSink,
    level: LogLevel,
    fields: LogFields = {},
    clean = (text: string): string => text,
  ) {
    this.#sink = sink;
    this.#level = level;
    this.#fields = fields;
    this.#clean = clean;
  }

  child(fields: LogFields, clean: (text: string) => string = this.#clean): Log {
    return new Log(this.#sink, this.#level, merged(this.#fields, fields), clean);
  }

  debug(message: string, fields?: LogFields): void {
    this.write("debug", message, fields);
  }

  info(message: string, fields?: LogFields): void {
    this.write("info", message, fields);
  }

  warn(message: string, fields?: LogFields): void {
    this.write("warn", message, fields);
  }

  error(message: string, fields?: LogFields): void {
    this.write("error", message, fields);
  }

  write(level: LogLevel, message: string, fields: LogFields = {}): void {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(this.#level)) return;
    const head = {
      time: new Date().toISOString(),
      level,
      message: String(this.#plain(message, [])),
      ...this.#fields,
    };
    // The head comes first in the line, and an author's field cannot replace it.
    this.#sink({ ...head, ...(this.#plain(fields, []) as LogFields), ...head });
  }

  /** Turns anything that an author may log into JSON, with its text cleaned. */
  #plain(value: unknown, above: readonly unknown[]): unknown {
    if (typeof value === "string") return this.#clean(value);
    if (typeof value === "function" || typeof value === "symbol") return `[${typeof value}]`;
    if (typeof value !== "object" || value === null) return value;
    if (above.includes(value)) return "[circular]";
    if (above.length > 12) return "[too deep]";
    if (value instanceof Error) return this.#clean(value.stack ?? value.message);
    if (value instanceof Date || value instanceof URL) return this.#clean(String(value.toJSON()));
    if (ArrayBuffer.isView(value)) return `[${value.byteLength} bytes]`;
    const inner = (item: unknown): unknown => this.#plain(item, [...above, value]);
    if (Array.isArray(value) || value instanceof Set || value instanceof Map) return [...value].map(inner);
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
  }
}

/** The value as JSON and a line feed, fit to be shown as it is. */
export function jsonLine(value: object, indent?: number): string {
  // JSON leaves these raw, and terminals and log viewers act on them.
  const line = stringifyJson(value, indent).replace(
    /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `${line}\n`;
}

/** Writes each entry to standard error as one line of JSON. */
export function jsonLines(entry: LogEntry): void {
  process.stderr.write(jsonLine(entry));
}
