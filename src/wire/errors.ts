/** A fault that the user can mend. Its message is one line: the cause, then the remedy. */
export class SetpointError extends Error {
  override name = "SetpointError";
}

/** The message of anything thrown, even a value that cannot be turned into text. */
export function messageOf(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return thrown.message || thrown.name;
    return typeof thrown === "object" ? JSON.stringify(thrown) : String(thrown as string);
  } catch {
    return "an unprintable value was thrown";
  }
}
