import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { fallbackCrd, fallbackKinds } from "../runtime/fallbacks.ts";
import { borrowedKinds, definedKinds, isOperator, newestOf, type Operator } from "../runtime/operator.ts";
import { type Kind, kind } from "../schema/kind.ts";
import { crdOf } from "../webhooks/registration/configurations.ts";
import { SetpointError } from "../wire/errors.ts";
import type { Condition, KubeObject, Stored } from "../wire/object.ts";
import { eventually } from "./wait.ts";

/** A kind made by `resource()`, an operator (for all of its kinds), or a CustomResourceDefinition. */
export type Installable = Kind | Operator | KubeObject;

export interface Crd extends KubeObject {
  readonly metadata: KubeObject["metadata"] & { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly scope: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly versions: readonly {
      readonly name: string;
      readonly served: boolean;
      readonly storage: boolean;
    }[];
  };
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export const CRD = kind<Crd>({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});

export const FIELD_MANAGER = "setpoint-testing";

function isDefined(thing: Installable): thing is Kind {
  return "definition" in thing && thing.definition !== undefined;
}

/** The kinds made by `resource()` among these things. */
export function kindsIn(things: readonly Installable[]): Kind[] {
  return newestOf(
    things.flatMap((thing) =>
      isOperator(thing) ? [...definedKinds(thing), ...borrowedKinds(thing)] : isDefined(thing) ? [thing] : [],
    ),
  );
}

export function crdsFor(things: readonly Installable[]): Crd[] {
  const given = things.flatMap((thing) => {
    if (isOperator(thing)) return fallbackKinds(thing).map(fallbackCrd) as unknown as Crd[];
    if (isDefined(thing)) return [];
    if ("fallback" in thing) return [fallbackCrd(thing as Kind) as unknown as Crd];
    if ("spec" in thing && thing.kind === CRD.kind) return [thing as Crd];
    throw new SetpointError(
      `Cannot install ${thing.kind}: give a kind made by resource(), an operator, or a CustomResourceDefinition.`,
    );
  });
  // Without a webhook, the server would store one version's fields as another's. This one refuses instead.
  const unserved = (kind: Kind): unknown[] => crdOf(kind, "setpoint-testing", "default");
  const crds = [...(kindsIn(things).flatMap(unserved) as Crd[]), ...given];
  return [...new Map(crds.map((crd) => [crd.metadata.name, crd])).values()];
}

/** The kind that a CRD stores. */
export function storedKind({ spec: { group, names, scope, versions } }: Crd): Kind {
  const version =
    versions.find((each) => each.storage && each.served) ?? versions.find((each) => each.served);
  return kind({
    apiVersion: `${group}/${version?.name}`,
    kind: names.kind,
    plural: names.plural,
    namespaced: scope === "Namespaced",
  });
}

export function conditionOf(crd: Crd, type: string): Condition | undefined {
  return crd.status?.conditions?.find((each) => each.type === type);
}

/** Waits until a CRD that was just written is established and in discovery. */
export async function untilServed(client: Client, written: Stored<Crd>): Promise<void> {
  const { metadata, spec } = written;
  const crd = await eventually(async () => {
    const current = await client.get(CRD, metadata.name);
    const settled =
      conditionOf(current, "Established")?.status === "True" ||
      conditionOf(current, "NamesAccepted")?.status === "False";
    if (!settled)
      throw new SetpointError(`The CRD ${metadata.name} is not established: check the API server's log.`);
    return current;
  });
  const names = conditionOf(crd, "NamesAccepted");
  if (names?.status === "False") {
    throw new SetpointError(
      `The CRD ${metadata.name} clashes with another (${names.message}): change its names or its group.`,
    );
  }
  for (const { name: version } of spec.versions.filter((each) => each.served)) {
    await eventually(async () => {
      const { resources } = await client.request<{ resources: { name: string }[] }>({
        path: `/apis/${spec.group}/${version}`,
      });
      return resources.some(({ name }) => name === spec.names.plural);
    });
  }
  if (conditionOf(written, "Established")?.status === "True") return;
  await skipGracePeriod(client, crd);
  await warmCache(client, storedKind(crd));
}

/** The first request for a kind starts the server's cache, and is told to come back in a whole second. */
async function warmCache(client: Client, { apiVersion, plural }: Kind): Promise<void> {
  await eventually(async () => {
    const busy = new AbortController();
    await client
      .derive({ signal: busy.signal, afterAttempt: (_call, { code }) => code === 429 && busy.abort() })
      .request({ path: `/apis/${apiVersion}/${plural}`, query: { resourceVersion: "0" } })
      // Any other failure is for the kind's first user to report.
      .catch(() => {});
    return !busy.signal.aborted;
  });
}

/**
 * For 5 s after a CRD is established the server delays each create by 2 s, so that its other replicas
 * can catch up. Dating the condition back spares every test that wait.
 */
async function skipGracePeriod(client: Client, crd: Stored<Crd>): Promise<void> {
  const path = `/status/conditions/${crd.status?.conditions?.findIndex(({ type }) => type === "Established")}`;
  const value = new Date(Date.now() - 10_000).toISOString().replace(/\.\d+/, "");
  const patch = [
    { op: "test", path: `${path}/type`, value: "Established" },
    { op: "replace", path: `${path}/lastTransitionTime`, value },
  ];
  await client.patch(CRD, crd.metadata.name, patch, { subresource: "status" }).catch(ignore(403, 422));
}

/** A handler for `catch` that swallows these refusals. */
export function ignore(...codes: readonly number[]): (error: unknown) => undefined {
  return (error) => {
    if (!isApiError(error, ...codes)) throw error;
    return undefined;
  };
}
