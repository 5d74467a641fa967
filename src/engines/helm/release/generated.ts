// A chart that draws a password draws another in each upgrade. What two renderings of the same inputs disagree
// on was drawn, and is exchanged for what the release already has.
import type { SecretData } from "../../../cache/secrets.ts";
import { isRecord, sameJson, type UnknownObject } from "../../../wire/object.ts";
import { readYaml, writeYaml } from "../../../wire/yaml.ts";
import type { Release } from "./record.ts";

/** The values of Secrets by "namespace/name/key", one character a byte. */
export type SecretValues = ReadonlyMap<string, string>;

type Exchange = readonly [drawn: string, kept: string];

/** Shorter text could turn up by chance, so it is exchanged only in its own key. */
const DISTINCTIVE = 6;
const CREDENTIAL = /pass|pwd|secret|auth|user|cred|token/i;

export function isSecretObject({ apiVersion, kind }: Pick<UnknownObject, "apiVersion" | "kind">): boolean {
  return apiVersion === "v1" && kind === "Secret";
}

export function secretValuesOf(objects: readonly UnknownObject[], home: string): Map<string, string> {
  const values = new Map<string, string>();
  for (const secret of objects.filter(isSecretObject)) {
    const place = `${secret.metadata?.namespace || home}/${secret.metadata?.name}`;
    for (const [field, encoding] of FIELDS)
      for (const [key, value] of Object.entries((secret as SecretData)[field] ?? {}))
        if (typeof value === "string")
          values.set(`${place}/${key}`, Buffer.from(value, encoding).toString("latin1"));
  }
  return values;
}

const FIELDS = [
  ["data", "base64"],
  ["stringData", "utf8"],
] as const;

/** Whether a value changed whose name suggests that a password's hash is made from it. */
export function credentialsDiffer(before: unknown, after: unknown, path: string = ""): boolean {
  const isHolder = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null;
  if (!isHolder(before) && !isHolder(after)) return before !== after && CREDENTIAL.test(path);
  const [a, b] = [isHolder(before) ? before : {}, isHolder(after) ? after : {}];
  return Object.keys({ ...a, ...b }).some((key) => credentialsDiffer(a[key], b[key], `${path}.${key}`));
}

export interface Renderings {
  readonly stored: SecretValues;
  readonly first: SecretValues;
  readonly second: SecretValues;
  /** A salted hash differs in every rendering too, but must follow the password that it is made from. */
  readonly renewsHashes: boolean;
}

/** The drawn values of one rendering, and what takes their place. */
export class Generated {
  readonly #kept = new Map<string, string>();
  readonly #exchanges: Exchange[] = [];

  constructor({ stored, first, second, renewsHashes }: Renderings) {
    const drawn = [...first].filter(([id, value]) => second.has(id) && second.get(id) !== value);
    // A certificate names hosts that may have changed, and its authority may not be in any Secret.
    const hasCertificates = drawn.some(([, value]) => value.includes("-----BEGIN CERTIFICATE"));
    const isRenewed = (value: string): boolean =>
      (hasCertificates && value.includes("-----BEGIN")) || (renewsHashes && /\$2[aby]\$\d\d\$/.test(value));
    const others: Exchange[] = [];
    // A password comes before the URL or the file that holds it.
    for (const [id, value] of drawn.toSorted(([, a], [, b]) => a.length - b.length)) {
      const [now, again] = [exchanged(value, this.#exchanges), exchanged(second.get(id) ?? "", others)];
      const old = stored.get(id);
      const found = old && now !== again && !isRenewed(now) ? drawnParts(now, again, old) : [];
      const distinctive = found.filter((part) => part.now.length >= DISTINCTIVE);
      this.#exchanges.push(...distinctive.map((part): Exchange => [part.now, part.old]));
      others.push(...distinctive.map((part): Exchange => [part.again, part.old]));
      const kept = found.reduceRight(
        (text, part) => text.slice(0, part.at) + part.old + text.slice(part.at + part.now.length),
        now,
      );
      if (kept !== value) this.#kept.set(id, kept);
    }
    for (const [drawnText, kept] of [...this.#exchanges]) this.#exchanges.push([btoa(drawnText), btoa(kept)]);
  }

  get isEmpty(): boolean {
    return this.#kept.size === 0;
  }

  /** An object or a patch with the kept values. `secret` is the "namespace/name" of a Secret. */
  inBody(body: unknown, secret?: string): unknown {
    const result = this.#inJson(body);
    if (secret === undefined || !isRecord(result)) return result;
    for (const [field, encoding] of FIELDS) {
      const values = result[field];
      if (!isRecord(values)) continue;
      for (const [key, value] of Object.entries(values)) {
        const kept = typeof value === "string" ? this.#kept.get(`${secret}/${key}`) : undefined;
        if (kept !== undefined) values[key] = Buffer.from(kept, "latin1").toString(encoding);
      }
    }
    return result;
  }

  /** The record as if the chart had rendered the kept values. */
  inRelease(release: Release): Release {
    const inManifest = (manifest: string): string =>
      manifest
        .split(/(^---[ \t]*\n(?:# Source: .*\n)?)/m)
        .map((document) => {
          const [object] = readYaml(document, "the release");
          const kept = this.#inObject(object, release.namespace);
          return sameJson(object, kept) ? document : writeYaml([kept]);
        })
        .join("");
    const { info, manifest = "", hooks } = release;
    return {
      ...release,
      info: { ...info, notes: info.notes && exchanged(info.notes, this.#exchanges) },
      manifest: inManifest(manifest),
      hooks: hooks?.map((hook) => ({ ...hook, manifest: inManifest(hook.manifest) })),
    };
  }

  #inObject(value: unknown, home: string): unknown {
    if (!isRecord(value)) return value;
    const object = value as UnknownObject;
    if (object.kind === "List" && Array.isArray(object.items))
      return { ...object, items: object.items.map((item) => this.#inObject(item, home)) };
    const place = `${object.metadata?.namespace || home}/${object.metadata?.name}`;
    return this.inBody(object, isSecretObject(object) ? place : undefined);
  }

  #inJson(value: unknown): unknown {
    if (typeof value === "string") return exchanged(value, this.#exchanges);
    if (Array.isArray(value)) return value.map((item) => this.#inJson(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#inJson(item)]));
  }
}

function exchanged(text: string, exchanges: readonly Exchange[]): string {
  return exchanges.reduce((result, [drawn, kept]) => result.replaceAll(drawn, () => kept), text);
}

interface DrawnPart {
  readonly at: number;
  readonly now: string;
  readonly again: string;
  readonly old: string;
}

/** The drawn parts of a value, such as a file with a password in it. The rest must follow the inputs. */
function drawnParts(now: string, again: string, old: string): DrawnPart[] {
  const [lines, others, olds] = [now.split("\n"), again.split("\n"), old.split("\n")];
  const whole = [{ at: 0, now, again, old }];
  if (now.startsWith("-----BEGIN") || lines.length !== others.length) return whole;
  const parts: DrawnPart[] = [];
  let offset = 0;
  for (const [index, line] of lines.entries()) {
    const [other = "", start] = [others[index], offset];
    offset += line.length + 1;
    if (line === other) continue;
    const { before, after } = steadyEnds(line, other);
    if (!before && !after && lines.filter(Boolean).length === 1) return whole;
    const middle = (text: string): string => text.slice(before.length, text.length - after.length);
    const isLike = (each: string): boolean => each.startsWith(before);
    const earlier = olds.filter(isLike)[lines.slice(0, index).filter(isLike).length] ?? "";
    const end = before.length + middle(line).length;
    const fits = earlier.length >= end && earlier[end] === after[0];
    const kept = fits ? earlier.slice(before.length, end) : earlier.endsWith(after) ? middle(earlier) : "";
    if (kept) parts.push({ at: start + before.length, now: middle(line), again: middle(other), old: kept });
  }
  return parts;
}

/** What two lines share at each end, in whole words. A character or two may be chance. */
function steadyEnds(a: string, b: string): { before: string; after: string } {
  let [head, tail] = [0, 0];
  const most = Math.min(a.length, b.length);
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const isDrawable = (character: string | undefined): boolean => /[A-Za-z0-9+/]/.test(character ?? "");
  while (isDrawable(a[head - 1])) head--;
  while (tail > 0 && isDrawable(a.at(-tail))) tail--;
  return {
    before: head < 3 ? "" : a.slice(0, head),
    after: head < 3 && tail < 3 ? "" : a.slice(a.length - tail),
  };
}
