// The CRDs of `fallback()` kinds. The operator installs them, since no manifest can say "only if absent".
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { type Kind, kind as kindAt, resourceName } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import { digest } from "../wire/names.ts";
import type { KubeObject, ObjectMeta, UnknownObject } from "../wire/object.ts";
import { pause } from "../wire/time.ts";
import type { Access } from "./access.ts";
import type { Operator } from "./operator.ts";

const CRD = kindAt({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});
const EDITION = "setpoint.dev/fallback";
const PATIENCE = 60_000;

export function fallbackKinds({ controllers, webhooks }: Operator): Kind[] {
  const used = [
    ...controllers.flatMap((each) => [
      each.kind,
      ...each.owns,
      ...each.reads,
      ...each.writes,
      ...each.deletes,
    ]),
    ...webhooks.flatMap(({ kind, reads }) => [kind, ...reads]),
  ];
  return [
    ...new Map(used.filter((kind) => kind.fallback).map((kind) => [resourceName(kind), kind])).values(),
  ];
}

/** An apply, unlike a POST, is authorised by name even when it creates. */
export function fallbackAccess(operator: Operator): Access[] {
  const names = fallbackKinds(operator).map(resourceName).sort();
  return names.length > 0 ? [{ kind: CRD, verbs: ["get", "create", "patch"], names }] : [];
}

/** Installs those that are absent, updates those that are still this operator's, and waits until they are served. */
export async function installFallbacks(
  client: Client,
  operator: Operator,
  signal?: AbortSignal,
): Promise<void> {
  const bound = signal ? client.derive({ signal }) : client;
  const install = async (kind: Kind): Promise<void> => {
    try {
      if (await applied(bound, kind, `${operator.name}-fallback`)) await untilServed(bound, kind, signal);
    } catch (error) {
      // Whoever may not look can still run where the CRD exists. Where it does not, the caches say so.
      if (!isApiError(error, 403)) throw error;
    }
  };
  await Promise.all(fallbackKinds(operator).map(install));
}

/** The kind's CRD, marked with a hash of itself. */
export function fallbackCrd(kind: Kind): UnknownObject & { readonly metadata: ObjectMeta } {
  const crd = kind.fallback?.() as UnknownObject;
  const annotations = { ...crd.metadata?.annotations, [EDITION]: digest(JSON.stringify(crd), 16) };
  return { ...crd, metadata: { ...crd.metadata, name: resourceName(kind), annotations } };
}

/** Absent unless the CRD began as a fallback. */
export function fallbackEdition({ metadata }: KubeObject): string | undefined {
  return metadata?.annotations?.[EDITION];
}

async function applied(client: Client, kind: Kind, fieldManager: string): Promise<boolean> {
  const crd = fallbackCrd(kind);
  const live = await client.find(CRD, resourceName(kind), { metadataOnly: true });
  if (live && fallbackEdition(live) === undefined) return false;
  if (live && fallbackEdition(live) === fallbackEdition(crd)) return true;
  try {
    await client.derive({ fieldManager }).apply(CRD, crd, { force: false });
  } catch (error) {
    // Its real owner has put its own versions there.
    if (!isApiError(error, 409)) throw error;
  }
  return true;
}

async function untilServed(client: Client, kind: Kind, signal = new AbortController().signal): Promise<void> {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await pause(50, signal)) {
    const { status } = await client.get(CRD, resourceName(kind));
    const { conditions } = (status ?? {}) as { conditions?: { type: string; status: string }[] | null };
    if (conditions?.some(({ type, status }) => type === "Established" && status === "True")) return;
  }
  throw new SetpointError(
    `The CRD ${resourceName(kind)} was not served after ${PATIENCE / 1000} s: see its conditions.`,
  );
}
