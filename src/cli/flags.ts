import { milliseconds } from "../wire/duration.ts";
import { isDnsLabel } from "../wire/names.ts";
import { UsageError } from "./terminal.ts";

/** kubectl takes `-n=shop` as well as `-n shop`. */
function withoutEquals(value: string): string {
  return value.replace(/^=/, "");
}

/** The values of a flag that may be repeated, or hold a list with commas. */
export function listOf(values: readonly string[] = []): string[] {
  return [...new Set(values.flatMap((value) => value.split(",")).map((value) => value.trim()))];
}

export function oneOf<const T extends string>(flag: string, given: string, choices: readonly T[]): T {
  const choice = choices.find((each) => each === withoutEquals(given));
  if (choice) return choice;
  throw new UsageError(`${flag} cannot be ${JSON.stringify(given)}: use one of ${choices.join(", ")}.`);
}

export function namespaceOf(flag: string, given: string): string {
  const name = withoutEquals(given);
  if (isDnsLabel(name)) return name;
  throw new UsageError(
    `${flag} cannot be ${JSON.stringify(name)}: a namespace is 1 to 63 lower-case letters, digits and dashes.`,
  );
}

/** An unset shell variable must not silently choose the current cluster. */
export function demandClusterNamed(flags: { readonly kubeconfig?: string; readonly context?: string }): void {
  if (flags.kubeconfig === "" || flags.context === "")
    throw new UsageError("--kubeconfig and --context cannot be empty.");
}

/** A positive duration with its unit, in milliseconds. */
export function durationOf(flag: string, given: string): number {
  try {
    const length = milliseconds(withoutEquals(given));
    if (length > 0) return length;
  } catch {}
  throw new UsageError(`${flag} cannot be ${JSON.stringify(given)}: give a duration such as 90s or 5m.`);
}

/** The namespaces that a flag names, or `undefined` for all. An empty value is an error, never "all". */
export function scopeOf(flag: string, values?: readonly string[]): string[] | undefined {
  return values && [...new Set(listOf(values).map((value) => namespaceOf(flag, value)))];
}
