// What is audited was written by strangers and checked by no server, so any field may have any type.
import { stringifyJson } from "../wire/json.ts";
import { isRecord, type KubeObject } from "../wire/object.ts";
import { type Labels, type Requirement, satisfies } from "../wire/selector.ts";
import type { FieldPath } from "../wire/yaml-places.ts";

export type Path = FieldPath;

export function at(value: unknown, ...path: Path): unknown {
  let found = value;
  for (const step of path) {
    if (typeof found !== "object" || found === null || !Object.hasOwn(found, step)) return undefined;
    found = (found as Record<string | number, unknown>)[step];
  }
  return found;
}

export function textAt(value: unknown, ...path: Path): string | undefined {
  const found = at(value, ...path);
  return typeof found === "string" && found !== "" ? found : undefined;
}

/** A value as text. `String()` would throw on a mapping with a field called toString. */
export function wordOf(value: unknown): string {
  return typeof value === "object" ? stringifyJson(value) : String(value as string);
}

export function listAt(value: unknown, ...path: Path): readonly unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** The server reads a null in a list of strings as "", which as an API group is the core one. */
export function textsAt(value: unknown, ...path: Path): string[] {
  return listAt(value, ...path)
    .map((item) => item ?? "")
    .filter((item) => typeof item === "string");
}

export function entriesAt(value: unknown, ...path: Path): [key: string, value: unknown][] {
  const found = at(value, ...path);
  return isRecord(found) ? Object.entries(found) : [];
}

export function labelsAt(value: unknown, ...path: Path): Labels {
  return Object.fromEntries(entriesAt(value, ...path).map(([key, label]) => [key, wordOf(label)]));
}

/** Whether a label selector picks these labels. An absent one picks all. */
export function selects(selector: unknown, labels: Labels): boolean {
  const requirements: Requirement[] = [
    ...Object.entries(labelsAt(selector, "matchLabels")).map(([key, value]) => ({
      key,
      operator: "In",
      values: [value],
    })),
    ...listAt(selector, "matchExpressions").map((clause) => ({
      key: textAt(clause, "key") ?? "",
      operator: textAt(clause, "operator") ?? "",
      values: textsAt(clause, "values"),
    })),
  ];
  return satisfies(labels, requirements);
}

export function groupOf({ apiVersion }: KubeObject): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

export function nameOf(object: KubeObject): string {
  return textAt(object, "metadata", "name") ?? textAt(object, "metadata", "generateName") ?? "";
}

/** Such as `spec.containers[0].image`. */
export function pathText(path: Path): string {
  return path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
    .join("")
    .replace(/^\./, "");
}

/** "a, b and c", with a count in place of a long tail. */
export function inWords(items: Iterable<string>, most: number = 6): string {
  const all = [...new Set(items)];
  const shown = all.length > most ? [...all.slice(0, most - 1), `${all.length - most + 1} more`] : all;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : (shown[0] ?? "");
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
