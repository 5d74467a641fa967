// An Alertmanager's spec as alertmanager.yml, with the values of its Secrets filled in.
import { z } from "setpoint";
import { refuse } from "../config/refusal.ts";
import { sourceText } from "../config/sources.ts";
import type { Sources } from "../config/translation.ts";
import { type Bundle, digest } from "../exchange/bundle.ts";
import type { Alertmanager } from "../kinds/alertmanager.ts";
import type { Source } from "../kinds/http.ts";
import { liveFolder } from "../names.ts";

type Spec = Pick<
  Alertmanager["spec"],
  "global" | "route" | "receivers" | "inhibitRules" | "timeIntervals" | "templates"
>;
type Resolve = (source: Source, at: string, isPath: boolean) => string;

const keyRef = z.strictObject({ name: z.string().min(1), key: z.string() });
const reference = z.union([
  z.strictObject({ secretKeyRef: keyRef }),
  z.strictObject({ configMapKeyRef: keyRef }),
]);

/** Their keys are the user's own words, not settings. */
const FREE_FORM = [
  "details",
  "headers",
  "attributes",
  "fields",
  "endpoint_params",
  "match",
  "match_re",
  "source_match",
  "source_match_re",
  "target_match",
  "target_match_re",
];
const DEEPEST = 64;

/** The keys, such as "Secret/slack", that `bundleOf` needs. It throws a `Refusal`. */
export function sourcesNeeded(spec: Spec): string[] {
  const keys = new Set<string>();
  configOf(spec, ({ secret, configMap }) => {
    keys.add(secret ? `Secret/${secret.name}` : `ConfigMap/${configMap?.name}`);
    return "";
  });
  return [...keys];
}

export function bundleOf(spec: Spec, namespace: string, sources: Sources): Bundle {
  const files: Record<string, string> = {};
  const file = (text: string): string => {
    files[digest(text)] = text;
    return `${liveFolder("alertmanager")}/files/${digest(text)}`;
  };
  const config = configOf(spec, (source, at, isPath) => {
    // A Secret made from a file usually ends in a line break, which no URL or header can hold.
    const text = sourceText(source, at, { sources, policy: { namespace } })?.replace(/\r?\n$/, "") ?? "";
    return isPath ? file(text) : text;
  });
  return { config: { ...config, templates: spec.templates?.map(file) }, files };
}

function configOf(spec: Spec, resolve: Resolve): object {
  const filledIn = (value: unknown, at: string, keys: readonly string[]): unknown => {
    if (keys.length > DEEPEST) refuse("TooLarge", `spec.${keys[0]}`, `is nested over ${DEEPEST} deep`);
    const isPath = namesFile(keys);
    if (Array.isArray(value)) return value.map((item, index) => filledIn(item, `${at}[${index}]`, keys));
    if (typeof value !== "object" || value === null) {
      if (isPath && value)
        refuse(
          "NotAllowed",
          at,
          "names a file of the server: write { secretKeyRef: { name, key } } in its place",
        );
      return value;
    }
    if ("secretKeyRef" in value || "configMapKeyRef" in value)
      return resolve(sourceOf(value, at), at, isPath);
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, filledIn(item, `${at}.${key}`, [...keys, key])]),
    );
  };
  const part = (field: keyof Spec, value: unknown = spec[field]): unknown =>
    filledIn(value, `spec.${field}`, [field]);
  // With none, alerts are shown and can be silenced, but go nowhere.
  const receivers = spec.receivers.length > 0 ? spec.receivers : [{ name: "none" }];
  return {
    global: part("global"),
    route: part("route", { receiver: receivers[0]?.name, ...spec.route }),
    receivers: part("receivers", receivers),
    inhibit_rules: part("inhibitRules"),
    time_intervals: part("timeIntervals"),
  };
}

function namesFile(keys: readonly string[]): boolean {
  // A header may have any name, such as "details".
  const isUsersWord = FREE_FORM.includes(keys.at(-2) ?? "") && keys.at(-3) !== "http_headers";
  return /_file$|^files$/.test(keys.at(-1) ?? "") && !isUsersWord;
}

function sourceOf(value: object, at: string): Source {
  const found =
    reference.safeParse(value).data ??
    refuse("InvalidField", at, "must be one secretKeyRef or configMapKeyRef, with only a name and a key");
  return "secretKeyRef" in found ? { secret: found.secretKeyRef } : { configMap: found.configMapKeyRef };
}
