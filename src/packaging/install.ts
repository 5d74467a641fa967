import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/api.ts";
import { kind } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import type { Condition, UnknownObject } from "../wire/object.ts";

const CRD = kind({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
});
const LIMIT = 60_000;

/** Creates or updates CRDs, and waits until the server serves them. */
export async function installCrds(client: Client, crds: readonly UnknownObject[]): Promise<void> {
  for (const crd of crds) {
    const { metadata } = await client.apply(CRD, { ...crd, metadata: { ...crd.metadata } });
    await untilEstablished(client, metadata.name);
  }
}

async function untilEstablished(client: Client, name: string): Promise<void> {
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
