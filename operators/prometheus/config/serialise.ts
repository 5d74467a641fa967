/** JSON leaves these as they are, but YAML refuses them or reads them as line breaks. */
const SPECIAL = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** A YAML parser looks no more than 1024 characters ahead for a key's colon. */
const LONGEST_PLAIN_KEY = 1000;

/** YAML in JSON's style, with sorted keys, that Prometheus and Alertmanager read back exactly. */
export function serialise(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(serialise).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, field]) => {
      const key = quoted(name);
      return `${key.length > LONGEST_PLAIN_KEY ? "? " : ""}${key}: ${serialise(field)}`;
    });
  return `{${fields.join(",")}}`;
}

function quoted(text: string): string {
  return JSON.stringify(text.toWellFormed()).replace(
    SPECIAL,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
