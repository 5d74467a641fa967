import type { Client } from "../../../client/api.ts";
import { ConfigMap } from "../../../kinds/index.ts";
import type { Kind } from "../../../schema/kind.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { ignore } from "../../crds.ts";
import { eventually } from "../../wait.ts";
import { CannotVerifyError } from "../names.ts";

const PROBE = "setpoint-collector-probe";

/**
 * Waits until the garbage collector takes a child of this object. The owner is deleted in the
 * foreground, which only a collector that watches its kind can finish.
 */
export async function proveCollector(
  client: Client,
  kind: Kind,
  sample: UnknownObject,
  signal?: AbortSignal,
): Promise<void> {
  const metadata = { ...sample.metadata, namespace: undefined, finalizers: [], ownerReferences: [] };
  const { name, uid } = (await client.create(kind, { ...sample, metadata })).metadata;
  const child = `${PROBE}-${uid}`;
  const ownerReferences = [
    { apiVersion: kind.apiVersion, kind: kind.kind, name, uid, blockOwnerDeletion: true },
  ];
  try {
    await client.create(ConfigMap, { metadata: { name: child, ownerReferences } });
    await client.delete(kind, name, { propagationPolicy: "Foreground" });
    const collected = async (): Promise<boolean> =>
      !(await client.find(ConfigMap, child)) && !(await client.find(kind, name));
    await eventually(collected, { timeout: "2m", signal }).catch(() => {
      signal?.throwIfAborted();
      throw new CannotVerifyError(
        `The cluster did not collect a ${kind.kind}'s child in 2 minutes, so leaks cannot be judged: use a cluster with a garbage collector.`,
      );
    });
  } catch (error) {
    await client.delete(kind, name, { preconditions: { uid } }).catch(ignore(404, 409));
    throw error;
  }
}
