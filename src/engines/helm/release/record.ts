// The Secrets in which Helm keeps a release, one for each revision.
import { gunzipSync, gzipSync } from "node:zlib";
import type { SecretData } from "../../../cache/secrets.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { parseJson, stringifyJson } from "../../../wire/json.ts";
import type { ObjectMeta, StoredMeta, UnknownObject } from "../../../wire/object.ts";
import type { Labels } from "../../../wire/selector.ts";
import { readObjects } from "../../../wire/yaml.ts";
import { MAX_MIB } from "../../../wire/yaml-limits.ts";
import { isTest } from "../../programs/chart.ts";

/** A hash of the chart and the values that a revision was made from. See docs/stored-formats.md. */
export const INPUTS_ANNOTATION = "setpoint.dev/helm-inputs";

/** What is known of a revision without fetching it. */
export interface Revision {
  readonly number: number;
  /** Such as "deployed", "superseded", "failed" or "pending-upgrade". */
  readonly status: string;
  /** Absent if someone else made it. */
  readonly inputs: string | undefined;
  readonly metadata: Omit<StoredMeta, "managedFields">;
}

/** The parts of Helm's record that matter here. */
export interface Release {
  readonly name: string;
  readonly namespace: string;
  readonly info: { readonly status: string; readonly description?: string; readonly notes?: string };
  readonly chart: {
    readonly metadata: { readonly name: string; readonly version: string; readonly appVersion?: string };
    readonly templates?: readonly { readonly name: string; readonly data: string }[] | null;
    readonly values?: object | null;
  };
  readonly config?: object | null;
  readonly manifest?: string;
  readonly hooks?: readonly { readonly manifest: string; readonly events?: readonly string[] }[] | null;
}

export type ReleaseSecret = SecretData & { readonly metadata: ObjectMeta };

export function historyLabels(name: string): Labels {
  return { owner: "helm", name };
}

/** The revision that a Secret of this name holds, if it is one of this release's. */
export function revisionIn(secret: string | undefined, release: string): number | undefined {
  const [, name, number] = /^sh\.helm\.release\.v1\.(.+)\.v(\d+)$/.exec(secret ?? "") ?? [];
  return name === release ? Number(number) : undefined;
}

/** Oldest first. */
export function historyOf(secrets: readonly Pick<Revision, "metadata">[], release: string): Revision[] {
  const revisions = secrets.flatMap(({ metadata }) => {
    const number = revisionIn(metadata.name, release);
    const [status, inputs] = [
      metadata.labels?.status ?? "unknown",
      metadata.annotations?.[INPUTS_ANNOTATION],
    ];
    return number === undefined ? [] : { number, status, inputs, metadata };
  });
  return revisions.sort((a, b) => a.number - b.number);
}

/** The revision to go back to. A crash can come between superseding one and deploying the next. */
export function lastGood(history: readonly Revision[]): Revision | undefined {
  const since = history.slice(history.findLastIndex(({ status }) => status.startsWith("uninstall")) + 1);
  const last = (wanted: string): Revision | undefined => since.findLast(({ status }) => status === wanted);
  return last("deployed") ?? last("superseded");
}

export function decodeRelease({ data, metadata }: ReleaseSecret): Release {
  try {
    const bytes = Buffer.from(Buffer.from(data?.release ?? "", "base64").toString(), "base64");
    const json = bytes[0] === 0x1f ? gunzipSync(bytes, { maxOutputLength: MAX_MIB * 2 ** 20 }) : bytes;
    const release = parseJson(json.toString()) as Release;
    if (typeof release.chart.metadata.name === "string" && typeof release.info.status === "string")
      return release;
  } catch {
    // The parser's message would quote the release, and so its Secrets.
  }
  throw new ReconcileError(
    "ReleaseDamaged",
    `The Secret ${metadata.name} holds no Helm release of at most ${MAX_MIB} MiB: restore it, or delete it.`,
  );
}

/** The Secret with another release in it. */
export function withRelease<T extends ReleaseSecret>(secret: T, release: Release): T {
  const packed = Buffer.from(gzipSync(stringifyJson(release)).toString("base64")).toString("base64");
  const labels = { ...secret.metadata.labels, status: release.info.status };
  return { ...secret, metadata: { ...secret.metadata, labels }, data: { ...secret.data, release: packed } };
}

export function objectsOf({ name, manifest = "" }: Pick<Release, "name" | "manifest">): UnknownObject[] {
  return readObjects(manifest, `the manifest of ${name}`);
}

/** Without the chart's tests, which only `helm test` runs. */
export function hooksOf({ name, hooks }: Pick<Release, "name" | "hooks">): UnknownObject[] {
  const run = (hooks ?? []).filter(({ events }) => !isTest(events ?? []));
  return run.flatMap(({ manifest }) => readObjects(manifest, `a hook of ${name}`));
}

/** The same for an object in any version, whether or not it names the release's namespace. */
export function identityOf({ apiVersion, kind, metadata }: UnknownObject, home: string): string {
  return [apiVersion.split("/").slice(0, -1), kind, metadata?.namespace || home, metadata?.name].join("/");
}
