import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { CustomResourceDefinition, Deployment, Lease, Pod, Secret } from "../../kinds/index.ts";
import { finalizerOf } from "../../runtime/finalizer.ts";
import { convertedKinds, definedKinds, type Operator } from "../../runtime/operator.ts";
import { REPLICA_LABEL } from "../../runtime/replicas/roster.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { secretName } from "../../webhooks/registration/names.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { labelsOf } from "../rbac.ts";
import { discard, type Installed, inventoryOf, titleOf } from "./inventory.ts";
import { outwait, type Patience } from "./patience.ts";

export interface Removal extends Patience {
  readonly namespace: string;
  /** Also delete the objects of the operator's own kinds, and their CRDs. */
  readonly deleteData: boolean;
}

/** Removes what `deployOperator` made, once no deletion waits for the operator. Resolves to whether there was any. */
export async function removeOperator(client: Client, operator: Operator, removal: Removal): Promise<boolean> {
  const { namespace, deleteData, progress } = removal;
  const inventory = await inventoryOf(client, operator, namespace);
  const deployment = inventory.find(({ object }) => object.kind === "Deployment");
  if (inventory.length === 0 && !deleteData) return false;
  if (!deployment && (await client.find(Deployment, operator.name, { namespace }))) {
    throw new SetpointError(
      `${operator.name} was not installed by "setpoint deploy": remove it the way it came.`,
    );
  }
  const scope = scopeOf(deployment?.object);
  const find = (kind: Kind): Promise<Installed[]> => objectsOf(client, kind, scope);
  const held = async (): Promise<Installed[]> => {
    const each = operator.controllers.map(async (controller) =>
      (await find(controller.kind)).filter(({ object }) =>
        object.metadata.finalizers?.includes(finalizerOf(operator, controller)),
      ),
    );
    return (await Promise.all(each)).flat();
  };
  const data = async (): Promise<Installed[]> => (await Promise.all(ownKinds(operator).map(find))).flat();

  if (deleteData) {
    await demandLastInstall(client, operator, namespace);
    // Without it, nothing says which namespaces were its own, and nothing runs its finalizers.
    if (!deployment && (await data()).length > 0) {
      throw new SetpointError(
        `${operator.name} is not deployed in namespace ${namespace}, so its objects may be in use elsewhere: deploy it first.`,
      );
    }
    for (const each of await data()) {
      progress(`Deleting ${titleOf(each.object)}`);
      await discard(client, each);
    }
  }
  const stuck = await outwait(removal, async () => {
    const going = [...(await held()), ...(deleteData ? await data() : [])].filter(
      ({ object }) => object.metadata.deletionTimestamp,
    );
    return going.length > 0 ? `${summary(going)} being finalized` : undefined;
  });
  if (stuck) {
    throw new SetpointError(
      `${stuck} after ${removal.timeout / 1000} s, so the operator stays: "setpoint why" shows what it waits for.`,
    );
  }

  const kept = await held();
  if (deleteData) await deleteCrds(client, operator, removal);
  await dismantle(client, operator, inventory, removal);
  if (kept.length > 0)
    progress(`warning: ${summary(kept)} kept with a finalizer: deleting waits until the operator is back.`);
  for (const kind of deleteData ? [] : convertedKinds(operator))
    progress(
      `warning: Until the operator is back, ${resourceName(kind)} can be read only in the version that they are stored in.`,
    );
  return true;
}

/** Those whose status it reports. A kind that it only uses may be imported from another operator's code. */
function ownKinds(operator: Operator): Kind[] {
  const reported = operator.controllers.filter(({ status }) => status === "standard");
  return definedKinds(operator).filter((kind) =>
    reported.some((each) => resourceName(each.kind) === resourceName(kind)),
  );
}

/** The namespaces that the installed operator watches; absent for all. */
function scopeOf(deployment: Stored | undefined): string[] | undefined {
  const args = (deployment as Deployment | undefined)?.spec?.template.spec?.containers[0]?.args;
  return args
    ?.find((arg) => arg.startsWith("--namespace="))
    ?.split("=")[1]
    ?.split(",");
}

async function objectsOf(
  client: Client,
  kind: Kind,
  scope: readonly string[] | undefined,
): Promise<Installed[]> {
  try {
    const places =
      scope && kind.namespaced ? scope.map((namespace) => ({ namespace })) : [{ allNamespaces: true }];
    const lists = await Promise.all(
      places.map((place) => client.list(kind, { ...place, metadataOnly: true })),
    );
    return lists.flatMap(({ items }) => items.map((object) => ({ kind, object })));
  } catch (error) {
    if (isApiError(error, "KindNotFound")) return [];
    throw error;
  }
}

function summary(some: readonly Installed[]): string {
  const [first, ...rest] = [...new Set(some.map(({ object }) => titleOf(object)))];
  return rest.length > 0 ? `${first} and ${rest.length} more are` : `${first} is`;
}

/** CRDs, and any cluster-scoped objects of their kinds, are shared by all installs. */
async function demandLastInstall(client: Client, operator: Operator, namespace: string): Promise<void> {
  const { items } = await client.list(Deployment, { allNamespaces: true, labels: labelsOf(operator) });
  const other = items.find(
    ({ metadata }) => metadata.name === operator.name && metadata.namespace !== namespace,
  );
  if (!other) return;
  throw new SetpointError(
    `${operator.name} is installed in namespace ${other.metadata.namespace}, and uses the same CRDs: leave out --delete-data, or remove that install first.`,
  );
}

async function deleteCrds(client: Client, operator: Operator, { progress }: Removal): Promise<void> {
  const own = ownKinds(operator);
  for (const kind of definedKinds(operator).filter((each) => !own.includes(each)))
    progress(`warning: ${resourceName(kind)} and their CRD stay, since they may be another operator's.`);
  for (const kind of own) {
    const [name, left] = [resourceName(kind), await objectsOf(client, kind, undefined)];
    const object = await client.find(CustomResourceDefinition, name);
    if (left.length > 0)
      progress(`warning: The CRD ${name} stays, since ${summary(left)} not this install's to delete.`);
    else if (object) await discard(client, { kind: CustomResourceDefinition, object });
  }
}

async function dismantle(
  client: Client,
  operator: Operator,
  inventory: readonly Installed[],
  removal: Removal,
): Promise<void> {
  const home = client.derive({ namespace: removal.namespace });
  for (const each of inventory) {
    removal.progress(`Removing ${titleOf(each.object)}`);
    await discard(client, each);
    if (each.object.kind !== "Deployment") continue;
    // They need their roles to stop cleanly, and would make their Secret again.
    const running = await outwait(removal, async () => {
      const { items } = await home.list(Pod, { labels: labelsOf(operator) });
      return items.some(({ spec }) => spec?.serviceAccountName === operator.name)
        ? "the replicas are stopping"
        : undefined;
    });
    if (running) removal.progress("warning: A replica has not stopped; its node may be down.");
  }
  await home.deleteAll(Lease, { labels: { [REPLICA_LABEL]: operator.name } });
  await home.deleteAll(Secret, {
    fields: `metadata.name=${secretName(operator.name)}`,
    labels: { matchExpressions: [{ key: "setpoint.dev/webhook-certificate", operator: "Exists" }] },
  });
}
