import type { SecretData } from "../cache/secrets.ts";
import { isRecord } from "../wire/object.ts";

export const REDACTED = "[redacted]";
/** Shorter values, such as "1" or "yes", are too common in ordinary text to hide. */
const SHORTEST = 4;
/** A value shorter than this is hidden only where it stands as a whole word. */
const DISTINCTIVE = 8;
/** When more forms than this are known, those seen longest ago are forgotten. */
const MOST_REMEMBERED = 4096;
/** Forms longer than this, such as a whole configuration, also share a budget of characters. */
const LARGE = 16 * 1024;
const LARGE_BUDGET = 8 * 1024 ** 2;

/**
 * Hides the values of the Secrets that one object's reconciles have handled. Each object has its own,
 * so that one tenant's Secret cannot blank out words in another's status.
 */
export class Redactor {
  readonly #forms = new Set<string>();
  readonly #revealed: Set<string>;
  #longestFirst: string[] | undefined;

  /** `known` are values that are public anyway. */
  constructor(known: readonly string[] = []) {
    this.#revealed = new Set(known);
  }

  hideSecret({ data, stringData, type }: SecretData & { readonly type?: unknown }): void {
    // Each of Helm's records is a large archive that no text quotes.
    if (type === "helm.sh/release.v1") return;
    for (const encoded of Object.values(data ?? {})) {
      if (typeof encoded !== "string") continue;
      // An author who forgot to encode the value has put the secret itself here.
      this.#remember(encoded);
      this.hide(Buffer.from(encoded, "base64").toString());
    }
    for (const text of Object.values(stringData ?? {})) this.hide(String(text));
  }

  hide(value: string): void {
    const text = value.trim();
    if (text.length < SHORTEST) return;
    this.#remember(text);
    this.#remember(Buffer.from(value).toString("base64"));
    this.#remember(JSON.stringify(text).slice(1, -1));
    this.#remember(encodeURIComponent(text.toWellFormed()));
  }

  reveal(value: string): void {
    this.#revealed.add(value.trim());
    this.#longestFirst = undefined;
  }

  text(text: string): string {
    if (this.#revealed.has(text)) return text;
    this.#longestFirst ??= [...this.#forms]
      .filter((form) => !this.#revealed.has(form))
      .sort((a, b) => b.length - a.length);
    // Spans are found in the original, so that overlapping values leave no fragment of either.
    const spans = this.#longestFirst.flatMap((form) => occurrences(text, form)).sort((a, b) => a[0] - b[0]);
    let result = "";
    let copied = 0;
    for (const [start, end] of spans) {
      if (start >= copied) result += text.slice(copied, start) + REDACTED;
      copied = Math.max(copied, end);
    }
    return result + text.slice(copied);
  }

  /** A copy of a JSON value with every string cleaned. */
  json<T>(value: T): T {
    if (typeof value === "string") return this.text(value) as T;
    if (Array.isArray(value)) return value.map((item: unknown) => this.json(item)) as T;
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.json(item)])) as T;
  }

  /** Like `json`, and a number is hidden too if it spells a secret, as a PIN does. */
  value(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item: unknown) => this.value(item));
    const numeric = typeof value === "number" || typeof value === "bigint";
    return numeric && this.text(String(value)) !== String(value) ? REDACTED : this.json(value);
  }

  #remember(form: string): void {
    if (form.length < SHORTEST) return;
    if (!this.#forms.delete(form)) this.#longestFirst = undefined;
    this.#forms.add(form);
    for (const oldest of this.#forms) {
      if (this.#forms.size <= MOST_REMEMBERED) break;
      this.#forms.delete(oldest);
    }
    if (form.length <= LARGE) return;
    let total = 0;
    for (const large of [...this.#forms].filter(({ length }) => length > LARGE).reverse()) {
      total += large.length;
      if (total > LARGE_BUDGET) this.#forms.delete(large);
    }
  }
}

function occurrences(text: string, form: string): [start: number, end: number][] {
  const found: [number, number][] = [];
  for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + 1)) {
    const end = start + form.length;
    const insideWord = /[a-z0-9]/i.test(`${text[start - 1] ?? ""}${text[end] ?? ""}`);
    if (form.length >= DISTINCTIVE || !insideWord) found.push([start, end]);
  }
  return found;
}
