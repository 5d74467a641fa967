import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { CustomResourceDefinition } from "../../kinds/index.ts";
import type { FieldChange } from "../../runtime/record.ts";
import { diffOf, isWithin } from "../../runtime/seeing/diff.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { messageOf } from "../../wire/errors.ts";

/** How the cluster's CRD stands to this version's. */
export interface CrdPlan {
  readonly name: string;
  /** The version of the kind that the operator uses. */
  readonly version: string;
  /** "unserved": the CRD lacks that version. "unknown": the caller may not read CRDs. */
  readonly state: "same" | "differs" | "missing" | "unserved" | "unknown";
  /** If it is unserved, an earlier version that the objects were read in, and converted from. */
  readonly readAs?: string;
  readonly diff: readonly FieldChange[];
  /** Why the server would refuse this version's CRD. */
  readonly refusal?: string;
}

type Crd = Parameters<typeof comparable>[0];

/** Conversion is left out, since the running operator fills in its address and certificate. */
function comparable({
  spec: { scope, versions, names },
}: {
  readonly spec: { readonly scope: string; readonly versions: unknown; readonly names: object };
}): object {
  const { listKind: _list, singular: _singular, ...given } = names as Record<string, unknown>;
  return { spec: { scope, names: given, versions } };
}

/** The client must make every write a dry run. */
export async function planCrd(client: Client, kind: Kind): Promise<CrdPlan> {
  const subject = { name: resourceName(kind), version: kind.version };
  const ours = kind.definition?.crd() as unknown as Crd;
  const live = await client.find(CustomResourceDefinition, subject.name).catch((error: unknown) => {
    if (isApiError(error, 403)) return "forbidden" as const;
    throw error;
  });
  if (live === "forbidden") return { ...subject, state: "unknown", diff: [] };
  if (!live) return { ...subject, state: "missing", diff: [] };

  if (kind.fallback) return { ...subject, state: "same", diff: [] };

  let wanted = ours;
  let refusal: string | undefined;
  try {
    // The server's reply is normalised as the live one was.
    const { conversion: _conversion, ...spec } = ours.spec as Record<string, unknown>;
    wanted = await client.patch(CustomResourceDefinition, subject.name, { spec });
  } catch (error) {
    if (!isApiError(error, 403, 422)) throw error;
    if (error.code === 422) refusal = messageOf(error);
  }
  const diff = diffOf(comparable(live), comparable({ spec: { ...wanted.spec, names: ours.spec.names } }));
  const served = live.spec.versions.filter((each) => each.served).map(({ name }) => name);
  if (served.includes(kind.version))
    return { ...subject, state: diff.length > 0 ? "differs" : "same", diff, refusal };
  const readAs = served.find((version) => kind.definition?.versions.includes(version));
  // Every field of a new version is new.
  const isNews = ({ path }: FieldChange): boolean =>
    !isWithin(path, `spec.versions[name=${kind.version}]`) || /\]\.(served|storage)$/.test(path);
  return { ...subject, state: "unserved", readAs, diff: diff.filter(isNews), refusal };
}
