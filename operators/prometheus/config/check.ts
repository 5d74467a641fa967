import type { z } from "setpoint";
import { quote, refuse } from "./refusal.ts";

/** Upstream's fields that read the server's disk, where its own token lies. */
const FILE_FIELDS: Readonly<Record<string, string>> = {
  bearerTokenFile: "authorization.credentials",
  credentialsFile: "credentials",
  caFile: "ca",
  certFile: "cert",
  keyFile: "keySecret",
};

/** The spec, if it has only fields that we support. One that is null or "" asks for nothing, and passes. */
export function checked<T>(schema: z.ZodType<T>, spec: unknown): T {
  const issues = schema.safeParse(spec ?? {}).error?.issues ?? [];
  for (const issue of issues) {
    const at = issue.path.reduce<string>(pathTo, "spec");
    if (issue.code === "too_big" && issue.origin === "array")
      refuse("TooLarge", at, `has over ${issue.maximum} entries`);
    if (issue.code !== "unrecognized_keys")
      refuse("InvalidField", at, `is wrong: ${issue.message.replace(/^Invalid \w+: /, "")}`);
    const parent = issue.path.reduce((value, key) => (value as Record<PropertyKey, unknown>)[key], spec);
    const [name] = issue.keys.filter((key) => ((parent as Record<string, unknown>)[key] ?? "") !== "");
    if (name === undefined) continue;
    if (!Object.hasOwn(FILE_FIELDS, name))
      refuse("UnsupportedField", pathTo(at, name), "is not supported: check its spelling, or remove it");
    refuse(
      "NotAllowed",
      pathTo(at, name),
      `names a file of the server: put the value in a Secret, and use ${FILE_FIELDS[name]}`,
    );
  }
  return (spec ?? {}) as T;
}

function pathTo(path: string, key: PropertyKey): string {
  if (typeof key === "number") return `${path}[${key}]`;
  return /^\w{1,60}$/.test(String(key)) ? `${path}.${String(key)}` : `${path}[${quote(String(key))}]`;
}
