import type { Client } from "../../client/api.ts";
import { ailmentOf } from "../../lifecycle/install/apply/health.ts";
import { ownerName } from "../../lifecycle/install/apply/marks.ts";
import { activeRevision, emptyRecord, type InstallRecord } from "../../lifecycle/install/record/record.ts";
import { listRecords } from "../../lifecycle/install/record/store.ts";
import { conditionOf } from "../../wire/conditions.ts";
import { withClient } from "../connect.ts";
import { namespaceIn, type PlaceFlags } from "../install/flags.ts";
import { siteOf } from "../install/follow.ts";
import { type Installation, installationFor, installationsIn } from "../install/installation.ts";
import { outputOf, printData } from "../output.ts";
import { printTable } from "../table.ts";
import { say } from "../terminal.ts";

export interface ListFlags extends PlaceFlags {
  readonly allNamespaces?: boolean;
  readonly output?: string;
}

interface Row {
  readonly namespace: string;
  readonly package: string;
  readonly version: string | undefined;
  readonly previousVersion: string | undefined;
  readonly targets: readonly string[] | undefined;
  readonly managed: boolean;
  readonly status: string;
  readonly message: string;
}

export async function list(flags: ListFlags): Promise<void> {
  const format = outputOf(flags);
  await withClient(flags, async (client) => {
    const namespace = flags.allNamespaces ? undefined : namespaceIn(flags, client);
    const [records, installations = []] = await Promise.all([
      listRecords(client, namespace),
      installationsIn(client, namespace),
    ]);
    const all = new Map(
      [...installations.map(siteOf).map(emptyRecord), ...records].map((record) => [
        ownerName(record),
        record,
      ]),
    );
    const sorted = [...all].sort(([a], [b]) => (a < b ? -1 : 1));
    const rows = await Promise.all(
      sorted.map(([, record]) => rowOf(client, record, installationFor(record, installations))),
    );
    if (format !== "text") return printData(format, { installations: rows });
    if (rows.length === 0)
      return say(`Nothing is installed${namespace ? ` in ${namespace}; -A looks everywhere` : ""}.`);
    printTable([
      ["NAMESPACE", "PACKAGE", "VERSION", "WATCHES", "MANAGED", "STATUS"],
      ...rows.map((row) => [
        row.namespace,
        row.package,
        row.version ?? "-",
        row.targets ? row.targets.join() || "all" : "-",
        row.managed ? "yes" : "no",
        row.message ? `${row.status}: ${row.message}` : row.status,
      ]),
    ]);
  });
}

async function rowOf(
  client: Client,
  record: InstallRecord,
  installation: Installation | undefined,
): Promise<Row> {
  const active = activeRevision(record);
  const [status, message = ""] = installation ? reported(installation) : await observed(client, record);
  return {
    namespace: record.namespace,
    package: record.package,
    version: active?.release.version,
    previousVersion: record.previous?.release.version,
    targets: active?.targets,
    managed: installation !== undefined,
    status,
    message,
  };
}

function reported(installation: Installation): [string, string?] {
  const conditions = ["Ready", "UpToDate"].map((type) => conditionOf(installation, type));
  const { reason, message } = conditions.find((each) => each?.status !== "True") ?? {};
  return conditions[0] ? [reason ?? "Healthy", message] : ["Pending"];
}

async function observed(
  client: Client,
  { pending, removing, objects, failures }: InstallRecord,
): Promise<[string, string?]> {
  if (removing) return ["Uninstalling"];
  if (pending && !pending.isSent && !pending.failure)
    return ["Unfinished", `if no command is at work, run the ${pending.action} again`];
  const ailment = await ailmentOf(client, objects, ["Deployment", "APIService"]);
  if (ailment) return [pending?.failure ? "Failed" : pending ? "Changing" : "Unhealthy", ailment.message];
  const failure = failures.at(-1);
  return failure && !pending ? ["RolledBack", failure.message] : ["Healthy"];
}
