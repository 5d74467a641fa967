/** A fault that the user can mend. Its message is one line: the cause, then the remedy. */
export class SetpointError extends Error {
  override name = "SetpointError";
}

/** The message of anything thrown, even a value that cannot be turned into text. */
export function messageOf(thrown: unknown): string {
  try {
    if (!(thrown instanceof Error)) return textOf(thrown);
    const message = textOf(thrown.message || thrown.name);
    const code = thrown instanceof SetpointError ? undefined : systemCodeOf(thrown);
    return code && !message.includes(code) ? `${message} (${code})` : message;
  } catch {
    return "an unprintable value was thrown";
  }
}

function textOf(value: unknown): string {
  if (typeof value !== "object") return String(value as string);
  const json = JSON.stringify(value, (_, item: unknown) => (typeof item === "bigint" ? String(item) : item));
  return json ?? "an unprintable value was thrown";
}

/**
 * "fetch failed" keeps its reason, such as ECONNREFUSED, in a cause. Only that code is taken: the text of a
 * cause may be what its wrapper meant to keep out of a status that tenants read.
 */
function systemCodeOf(error: Error): string | undefined {
  let link: unknown = error;
  for (let depth = 0; depth < 5 && link instanceof Error; depth++, link = link.cause) {
    const { code } = link as NodeJS.ErrnoException;
    if (typeof code === "string" && /^E(AI_)?[A-Z]+$/.test(code)) return code;
  }
  return undefined;
}
