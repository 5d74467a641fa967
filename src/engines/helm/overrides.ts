// The `overrideValues` of watches.yaml.
import type { Environment } from "../../client/environment.ts";
import { isRecord, setField } from "../../wire/object.ts";
import type { Source } from "../files/index.ts";

/** One value, with its variables filled in. It may still be a template. */
export interface Override {
  readonly key: string;
  readonly path: readonly (string | number)[];
  readonly text: string;
}

const STEP = /^((?:[^\\.[\]=,]|\\.)+)((?:\[\d{1,4}\])*)(?:\.(?!$)|$)/;
const VARIABLE = /\$(?:\{(\w+)\}|(\w+))|\benv\s+"(\w+)"/g;

export function overridesOf(
  written: Readonly<Record<string, string>>,
  at: Source,
  env: Environment,
): Override[] {
  return Object.entries(written).map(([key, value]) => {
    const path =
      pathOf(key) ?? at.at(key).refuse('is not a path such as "image.tag" or "hosts[0].name": correct it');
    const text = value.replace(VARIABLE, (all, braced?: string, bare?: string, asked?: string) => {
      if (asked === undefined) return env[braced ?? bare ?? ""] ?? "";
      // Helm's templates have no `env`.
      return value.includes("{{") ? JSON.stringify(env[asked] ?? "") : all;
    });
    return { key, path, text };
  });
}

function pathOf(key: string): Override["path"] | undefined {
  const path: (string | number)[] = [];
  let rest = key;
  do {
    const [all, name = "", indexes = ""] = STEP.exec(rest) ?? [];
    if (all === undefined) return undefined;
    path.push(unescaped(name), ...(indexes.match(/\d+/g) ?? []).map(Number));
    rest = rest.slice(all.length);
  } while (rest !== "");
  return path;
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, "$1");
}

/** The spec with the overrides on top. As with `--set-string`, they stay text, and `{a,b}` is a list. */
export function overridden(spec: object, overrides: readonly Override[]): object {
  const layer = overrides.reduce<unknown>((values, { path, text }) => {
    const items = /^\{(.*)\}$/s.exec(text)?.[1]?.split(/(?<!\\),/);
    return withValue(values, path, items?.map(unescaped) ?? unescaped(text));
  }, {});
  return laidOver(spec, layer) as object;
}

function withValue(holder: unknown, [step, ...rest]: Override["path"], value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === "number") {
    const list: unknown[] = Array.isArray(holder) ? holder : [];
    list[step] = withValue(list[step], rest, value);
    return Array.from(list, (item) => item ?? null);
  }
  const fields = isRecord(holder) ? holder : {};
  setField(fields, step, withValue(Object.hasOwn(fields, step) ? fields[step] : undefined, rest, value));
  return fields;
}

function laidOver(below: unknown, above: unknown): unknown {
  if (!isRecord(below) || !isRecord(above)) return above;
  const fields = { ...below };
  for (const [key, value] of Object.entries(above))
    setField(fields, key, laidOver(Object.hasOwn(below, key) ? below[key] : undefined, value));
  return fields;
}
