// The versions of a parent that its children are still on. Each is a ControllerRevision that lists its children.
import { ControllerRevision } from "../../../kinds/index.ts";
import type { Kind } from "../../../schema/kind.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { childName, digest } from "../../../wire/names.ts";
import { isRecord } from "../../../wire/object.ts";
import { plainJson } from "../../../wire/plain-json.ts";
import type { EngineKind } from "../../files/index.ts";
import type { Live, Round } from "../setup.ts";
import { MEMBERS_ANNOTATION } from "./marks.ts";

export const REVISION = ControllerRevision as Kind as EngineKind;

export interface Revision {
  readonly name: string;
  /** The parent's revisioned fields, by path. One that was absent is left out. */
  readonly fields: Readonly<Record<string, unknown>>;
  readonly members: readonly string[];
  readonly stored?: Live;
}

type Paths = readonly (readonly string[])[];

export function latestRevision({ setup, kind, parent }: Round): Omit<Revision, "members"> {
  const found = setup.revisionPaths.map((path) => [path.join("."), path.reduce<unknown>(fieldOf, parent)]);
  const fields = plainJson(Object.fromEntries(found), "the parent") as Revision["fields"];
  return {
    name: childName(
      parent.metadata.name,
      digest(stringifyJson([setup.name, kind.kind, setup.revisionPaths, fields]), 10),
    ),
    fields,
  };
}

function fieldOf(value: unknown, key: string): unknown {
  return isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** The parent as it was: its revisioned fields from then, and the rest from now. */
export function parentAt(parent: Live, paths: Paths, { fields }: Pick<Revision, "fields">): Live {
  const put = (within: unknown, [key, ...rest]: readonly string[], value: unknown): unknown => {
    if (key === undefined) return value;
    if (value === undefined && !isRecord(within)) return within;
    return { ...(isRecord(within) ? within : {}), [key]: put(fieldOf(within, key), rest, value) };
  };
  return paths.reduce((object, path) => put(object, path, fieldOf(fields, path.join("."))) as Live, parent);
}

/** Newest first. One that was made for other `fieldPaths` cannot give the parent as it was, so it has no members. */
export async function storedRevisions({ setup, ctx }: Round): Promise<Revision[]> {
  const paths = setup.revisionPaths.map((path) => path.join(".")).join();
  const ours = (await ctx.children(REVISION)).filter(
    ({ metadata }) => metadata.annotations?.[MEMBERS_ANNOTATION] !== undefined,
  );
  return ours
    .sort((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp))
    .map((stored) => {
      const { fields, fieldPaths } = isRecord(stored.data) ? stored.data : ({} as Record<string, unknown>);
      const usable = isRecord(fields) && fieldPaths === paths;
      const members = usable ? (stored.metadata.annotations?.[MEMBERS_ANNOTATION] ?? "").split("\n") : [];
      return { name: stored.metadata.name, fields: usable ? fields : {}, members, stored };
    });
}

/** Spares them from pruning, in a reconcile that does not ask the hook. */
export async function keepRevisions({ setup, ctx }: Round): Promise<void> {
  if (!setup.children.some(({ rolling }) => rolling)) return;
  for (const revision of await ctx.children(REVISION)) ctx.keep(REVISION, revision);
}

export async function saveRevision(
  { setup, ctx }: Round,
  revision: Revision,
  namespace: string,
): Promise<void> {
  const { name, fields, members } = revision;
  const fieldPaths = setup.revisionPaths.map((path) => path.join(".")).join();
  const metadata = { name, namespace, annotations: { [MEMBERS_ANNOTATION]: members.toSorted().join("\n") } };
  await ctx.apply(REVISION, { metadata, revision: 1, data: { fieldPaths, fields } }, { adopt: true });
}
