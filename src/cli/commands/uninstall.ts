import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { accountName } from "../../lifecycle/install/account.ts";
import { readRecord } from "../../lifecycle/install/record/store.ts";
import { dependentsOf, type Situation, situationOf } from "../../lifecycle/install/situation.ts";
import { uninstall as uninstallStep } from "../../lifecycle/install/uninstall.ts";
import { outwait } from "../../packaging/deploy/patience.ts";
import { conditionOf } from "../../wire/conditions.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { withClient } from "../connect.ts";
import { namespaceIn, type PlaceFlags, timeoutOf } from "../install/flags.ts";
import { amend, siteOf } from "../install/follow.ts";
import { Installation, installationFor, installationsIn, revoke } from "../install/installation.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface UninstallFlags extends PlaceFlags {
  readonly deleteData?: boolean;
  readonly orphan?: boolean;
  readonly force?: boolean;
}

export async function uninstall(name: string, flags: UninstallFlags): Promise<void> {
  if (flags.deleteData && flags.orphan) throw new UsageError("Give either --delete-data or --orphan.");
  timeoutOf(flags);
  await withClient(flags, async (client) => {
    const namespace = namespaceIn(flags, client);
    const record = await readRecord(client, { namespace, package: name });
    const all = await installationsIn(client, namespace);
    const installation = installationFor(record, all);
    // An earlier run may have ended before the manager did.
    if (all && !installation)
      await revoke(client, record, accountName(name)).catch((error: unknown) =>
        isApiError(error, 403) ? undefined : Promise.reject(error),
      );
    if (!installation && !record.resourceVersion)
      throw new SetpointError(`${name} is not installed in ${namespace}: see "setpoint list -A".`);
    const situation = await situationOf(client, record);
    const dependents =
      flags.orphan || (flags.force && !installation) ? [] : await dependentsOf(client, situation);
    if (dependents.length > 0)
      throw new SetpointError(
        `${name} is needed by ${dependents.join(", ")}: uninstall that first${installation ? "" : ", or pass --force"}.`,
      );
    // What the command line says decides, and not what the spec was once set to.
    const deletionPolicy = flags.orphan ? "Orphan" : flags.deleteData ? "Delete" : "Retain";
    if (installation) {
      if (installation.spec.deletionPolicy !== deletionPolicy)
        await amend(client, installation, { deletionPolicy });
      await removeInstallation(client, installation, flags);
    } else if (!flags.orphan) await removeDirectly(client, situation, flags);
    if (flags.orphan) return print(`${name} runs on in ${namespace}, without the lifecycle manager.`);
    print(
      `${name} is uninstalled from ${namespace}${flags.deleteData ? "" : "; its CRDs and their objects are kept"}.`,
    );
  });
}

async function untilRemoved(flags: PlaceFlags, pending: () => Promise<string | undefined>): Promise<void> {
  const timeout = timeoutOf(flags);
  const stuck = await outwait({ progress: say, timeout }, pending);
  if (stuck)
    throw new SetpointError(
      `After ${timeout / 1000} s the operator is still there (${stuck}): mend that, and run this again.`,
    );
}

async function removeDirectly(client: Client, situation: Situation, flags: UninstallFlags): Promise<void> {
  await untilRemoved(flags, async () => {
    const removal = await uninstallStep(client, situation, flags.deleteData ?? false);
    if ("waiting" in removal) return removal.waiting;
    say(...removal.warnings.map((warning) => `warning: ${warning}`));
    return undefined;
  });
}

/** Has the manager finalize an Installation, and then takes its account's rights away. */
export async function removeInstallation(
  client: Client,
  installation: Stored<Installation>,
  flags: PlaceFlags,
): Promise<void> {
  const { name, namespace, uid } = installation.metadata;
  await client.delete(Installation, name, { namespace, preconditions: { uid } });
  await untilRemoved(flags, async () => {
    const left = await client.find(Installation, name, { namespace });
    const isSeen = left?.status?.observedGeneration === left?.metadata.generation;
    return (
      left && ((isSeen && conditionOf(left, "Ready")?.message) || "the lifecycle manager is removing it")
    );
  });
  await revoke(client, siteOf(installation), installation.spec.serviceAccountName);
}
