import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { below } from "../../../packaging/cel/fields.ts";
import { breakingChanges, type Finding } from "../../../packaging/compatibility/compare.ts";
import { checkedCrd } from "../../../packaging/compatibility/read.ts";
import { type Kind, kind } from "../../../schema/kind.ts";
import type { AnyCrd } from "../../../schema/openapi.ts";
import { digest } from "../../../wire/names.ts";
import { isRecord, type KubeObject } from "../../../wire/object.ts";

/** A change to a CRD that could break stored objects or clients. */
export interface CrdChange {
  /** What accepts it, and no other finding. */
  readonly id: string;
  readonly crd: string;
  readonly message: string;
  /** "harmless" if no stored object is touched by it. */
  readonly verdict: "blocked" | "accepted" | "harmless";
}

/** The server refuses these, so accepting them cannot help. */
export function isFatal({ code, version }: Finding, live: AnyCrd): boolean {
  return (
    code === "scope-changed" ||
    (code === "version-removed" && !!live.status?.storedVersions?.includes(version ?? ""))
  );
}

/** The kind that a CRD serves. By default it is in the stored version, which needs no conversion webhook to answer. */
export function servedKind({ spec }: AnyCrd, version?: string): Kind {
  const served = spec.versions.filter((each) => each.served);
  const name = version ?? (served.find(({ storage }) => storage) ?? served[0] ?? spec.versions[0])?.name;
  const { kind: title, plural } = spec.names;
  return kind({
    apiVersion: `${spec.group}/${name}`,
    kind: title,
    plural,
    namespaced: spec.scope === "Namespaced",
  });
}

/** What going from the live CRD to another would break, and for each finding whether stored objects are touched. */
export async function findingsOf(
  client: Client,
  live: KubeObject,
  next: KubeObject,
): Promise<{ finding: Finding; touches: boolean }[]> {
  const crd = checkedCrd(live, "The cluster");
  const findings = breakingChanges([crd], [checkedCrd(next, "The bundle")]);
  const touched = new Set(findings.filter((finding) => isFatal(finding, crd)));
  const isField = ({ code }: Finding): boolean => code === "field-removed";
  for (const [version, group] of groupsOf(findings, (finding) =>
    isField(finding) ? finding.version : undefined,
  )) {
    const item = (object: KubeObject): void => {
      for (const finding of group)
        if (!isField(finding) || holds(object, finding.path ?? "")) touched.add(finding);
    };
    try {
      const options = { allNamespaces: true, metadataOnly: version === undefined };
      await client.listEach(servedKind(crd, version), options, { item, restart: (): void => {} });
    } catch (error) {
      if (!isApiError(error)) throw error;
      // What cannot be read must be taken to be there.
      for (const finding of group) touched.add(finding);
    }
  }
  return findings.map((finding) => ({ finding, touches: touched.has(finding) }));
}

function groupsOf<T, K>(items: readonly T[], keyOf: (item: T) => K): [K, T[]][] {
  return [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

/** Whether there is a value at a finding's path, in which `[*]` stands for any item or key. */
function holds(value: unknown, path: string, at: string = ""): boolean {
  if (at === path) return true;
  if (!path.startsWith(at)) return false;
  if (Array.isArray(value)) return value.some((item) => holds(item, path, `${at}[*]`));
  return (
    isRecord(value) &&
    Object.entries(value).some(
      ([key, item]) => holds(item, path, below(at, key)) || holds(item, path, `${at}[*]`),
    )
  );
}

export function findingText({ version, path, message }: Finding): string {
  const place = [version, path].filter(Boolean).join(" ");
  return place ? `${place}: ${message}` : message;
}

export function findingId(finding: Finding): string {
  return `${finding.code}-${digest(`${finding.crd} ${findingText(finding)}`, 8)}`;
}
