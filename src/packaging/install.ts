import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/api.ts";
import { kind } from "../schema/kind.ts";
import { conversionIn, withConversion } from "../webhooks/registration/configurations.ts";
import { SetpointError } from "../wire/errors.ts";
import type { Condition, KubeObject, Stored } from "../wire/object.ts";

const CRD = kind({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});
const LIMIT = 60_000;

/** Creates or updates CRDs, and waits until the server serves them. */
export async function installCrds(client: Client, crds: readonly KubeObject[]): Promise<void> {
  for (const crd of crds) {
    const { metadata } = await applyCrd(client, crd);
    await untilEstablished(client, metadata.name);
  }
}

/** Applies a CRD, and leaves its conversion with the process or the Service that has it. */
export async function applyCrd(client: Client, crd: KubeObject): Promise<Stored> {
  const name = crd.metadata?.name ?? "";
  const serving = conversionIn(await client.find(CRD, name));
  if (serving && !conversionIn(crd)) await dropConversion(client, crd);
  // The bundle is left to its keeper, who may be about to change it.
  const wanted =
    serving && conversionIn(crd) ? withConversion(crd, { ...serving, caBundle: undefined }) : crd;
  return client.apply(CRD, { ...wanted, metadata: { ...crd.metadata } });
}

/** An apply cannot do this, since part of the webhook's entry belongs to the operator. */
export async function dropConversion(client: Client, crd: KubeObject): Promise<void> {
  const { versions } = (crd as { spec?: { versions?: unknown } }).spec ?? {};
  const spec = { versions, conversion: { strategy: "None", webhook: null } };
  await client.patch(CRD, crd.metadata?.name ?? "", { spec });
}

export async function untilEstablished(client: Client, name: string): Promise<void> {
  for (const deadline = Date.now() + LIMIT; Date.now() < deadline; await sleep(50)) {
    const { conditions } = (await client.get(CRD, name)).status as { conditions?: Condition[] | null };
    const found = (type: string, status: string): Condition | undefined =>
      conditions?.find((each) => each.type === type && each.status === status);
    const clash = found("NamesAccepted", "False");
    if (clash)
      throw new SetpointError(`The CRD ${name} has a name in use (${clash.message}): choose another.`);
    if (found("Terminating", "True")) {
      throw new SetpointError(`The CRD ${name} is being deleted: try again once it has gone.`);
    }
    if (found("Established", "True")) return;
  }
  throw new SetpointError(
    `The CRD ${name} was not served after ${LIMIT / 1000} s: see the API server's log.`,
  );
}
