import type { AnyCrd, CrdVersion } from "../../schema/openapi.ts";
import type { Break } from "./narrowing.ts";
import { schemaComparer } from "./schemas.ts";

/** A change that would break stored objects or clients. */
export interface Finding {
  readonly crd: string;
  /** Absent for a change to the whole kind. */
  readonly version?: string;
  /** The field; absent for a change to the whole version. */
  readonly path?: string;
  /** A stable name for the sort of change, such as "field-removed". */
  readonly code: string;
  readonly message: string;
}

const nameOf = ({ spec }: AnyCrd): string => `${spec.names.plural}.${spec.group}`;

function namesOf({ spec: { names } }: AnyCrd): Record<string, string> {
  const { kind, singular = kind.toLowerCase(), listKind = `${kind}List` } = names;
  return { kind, singular, listKind };
}

function* kindBreaks(old: AnyCrd, next: AnyCrd): Generator<Break> {
  if (old.spec.scope !== next.spec.scope)
    yield [
      "scope-changed",
      `its scope changed from ${old.spec.scope} to ${next.spec.scope}, which the server refuses`,
    ];
  const names = namesOf(next);
  for (const [key, name] of Object.entries(namesOf(old))) {
    if (name !== names[key]) yield ["name-changed", `its ${key} changed from ${name} to ${names[key]}`];
  }
  for (const key of ["shortNames", "categories"] as const) {
    const gone = old.spec.names[key]?.filter((name) => !next.spec.names[key]?.includes(name)) ?? [];
    if (gone.length > 0) yield ["name-changed", `its ${key} no longer include ${gone.join(", ")}`];
  }
  const converts = ({ spec }: AnyCrd): boolean => spec.conversion?.strategy === "Webhook";
  const kept = old.spec.versions.filter(({ name }) => next.spec.versions.some((each) => each.name === name));
  if (converts(old) && !converts(next) && kept.length > 1)
    yield ["conversion-removed", "its versions are no longer converted"];
}

function* versionBreaks(crd: AnyCrd, old: CrdVersion, next: CrdVersion | undefined): Generator<Break> {
  if (!next) {
    if (old.storage || crd.status?.storedVersions?.includes(old.name))
      yield [
        "version-removed",
        "it was removed, but objects are stored in it: keep it until they are migrated",
      ];
    else if (old.served)
      yield ["version-removed", "it was removed while still served: first release it with served: false"];
    return;
  }
  if (!old.served) return;
  if (!next.served) {
    yield ["version-unserved", "it is no longer served, so its clients must have moved on"];
    return;
  }
  const [before = {}, after = {}] = [old.subresources, next.subresources];
  if (Boolean(before.status) !== Boolean(after.status))
    yield [
      "subresource-changed",
      `its status subresource was ${before.status ? "removed" : "added"}, which changes how a status is written`,
    ];
  if (before.scale && !after.scale) yield ["subresource-changed", "its scale subresource was removed"];
  for (const [key, path] of Object.entries((after.scale && before.scale) ?? {})) {
    if (after.scale?.[key] !== path)
      yield ["subresource-changed", `its scale subresource has another ${key}`];
  }
  for (const { jsonPath } of old.selectableFields ?? []) {
    if (!next.selectableFields?.some((each) => each.jsonPath === jsonPath))
      yield ["selectable-removed", `field selectors can no longer use ${jsonPath}`];
  }
}

/** Every change from one release's CRDs to another's that would break stored objects or clients. */
export function breakingChanges(olds: readonly AnyCrd[], nexts: readonly AnyCrd[]): Finding[] {
  const compareSchemas = schemaComparer();
  return olds.flatMap((old): Finding[] => {
    const crd = nameOf(old);
    const next = nexts.find((each) => nameOf(each) === crd);
    if (!next) return [{ crd, code: "kind-removed", message: "the operator no longer defines this kind" }];
    const inVersions = old.spec.versions.flatMap((before): Finding[] => {
      const version = before.name;
      const after = next.spec.versions.find(({ name }) => name === version);
      const fields = after
        ? compareSchemas(before.schema?.openAPIV3Schema ?? {}, after.schema?.openAPIV3Schema ?? {})
        : [];
      return [
        ...Array.from(versionBreaks(old, before, after), ([code, message]) => ({
          crd,
          version,
          code,
          message,
        })),
        ...fields.map(({ path, ...rest }) => ({ crd, version, ...(path && { path }), ...rest })),
      ];
    });
    return [
      ...Array.from(kindBreaks(old, next), ([code, message]) => ({ crd, code, message })),
      ...inVersions,
    ];
  });
}

/** Warnings about kinds whose objects the old release could not read after this one has run. */
export function rollbackWarnings(olds: readonly AnyCrd[], nexts: readonly AnyCrd[]): string[] {
  return nexts.flatMap((next) => {
    const old = olds.find((each) => nameOf(each) === nameOf(next));
    const storage = next.spec.versions.find((each) => each.storage)?.name;
    const former = old?.spec.versions.find((each) => each.storage)?.name;
    if (!old || old.spec.versions.some(({ name }) => name === storage)) return [];
    return `${nameOf(next)} will be stored as ${storage}, which the old release cannot read. To be able to roll back, first release it with storage: "${former}".`;
  });
}
