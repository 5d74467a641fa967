// One resource's page: its conditions, its tree, its Events, and what its operator did.
import { diffLines, nameBeside, resultOf, targetOf } from "../cli/format.ts";
import { ask, merged } from "../cli/why/ask.ts";
import { findSources } from "../cli/why/sources.ts";
import type { Client } from "../client/api.ts";
import * as kinds from "../kinds/index.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import { isRecord, type Stored } from "../wire/object.ts";
import { writeYaml } from "../wire/yaml.ts";
import { type Inventory, summaryOf } from "./inventory.ts";
import type { ResourceView, TimelineEntry } from "./model.ts";
import { parentageOf, type Relative, treeOf } from "./tree.ts";

export interface Target {
  readonly kind: Kind;
  readonly namespace: string | undefined;
  readonly name: string;
}

const WITH_HEALTH = [
  kinds.Deployment,
  kinds.StatefulSet,
  kinds.DaemonSet,
  kinds.ReplicaSet,
  kinds.Job,
  kinds.Pod,
  kinds.PersistentVolumeClaim,
];
/** Only their metadata is fetched, so no Secret's data reaches this process. */
const BY_NAME = [
  kinds.CronJob,
  kinds.Service,
  kinds.Ingress,
  kinds.ConfigMap,
  kinds.Secret,
  kinds.ServiceAccount,
  kinds.Role,
  kinds.RoleBinding,
  kinds.PodDisruptionBudget,
  kinds.NetworkPolicy,
  kinds.HorizontalPodAutoscaler,
];
const MOST_EVENTS = 50;

export async function viewOf(
  client: Client,
  { shelves }: Inventory,
  { kind, namespace, name }: Target,
): Promise<ResourceView> {
  const object = (await client.get(kind, name, { namespace })) as Stored & {
    spec?: unknown;
    status?: unknown;
  };
  const place = namespace ? { namespace } : { allNamespaces: true };
  const hidden: string[] = [];
  const listOf = <T>(of: Kind, metadataOnly = false): Promise<readonly T[]> =>
    client.list(of, { ...place, metadataOnly }).then(
      ({ items }) => items as unknown as T[],
      () => {
        hidden.push(of.kind);
        return [];
      },
    );
  const relativesOf = async (of: Kind, metadataOnly: boolean): Promise<Relative[]> =>
    (await listOf<Stored>(of, metadataOnly)).map((each) => {
      const { type: _type, ...summary } = summaryOf(of, each);
      const plain = metadataOnly && summary.health !== "terminating";
      return {
        ...parentageOf(of, each),
        summary: plain ? { ...summary, health: "unknown", message: "" } : summary,
      };
    });
  const [events, ...lists] = await Promise.all([
    listOf<Stored<kinds.Event>>(kinds.Event),
    ...WITH_HEALTH.map((each) => relativesOf(each, false)),
    ...BY_NAME.map((each) => relativesOf(each, true)),
  ]);
  const custom = [...shelves.values()].flatMap(({ items }) => [...items.values()]);
  const { children, uids } = treeOf(parentageOf(kind, object), [...lists.flat(), ...custom]);
  const { spec, status } = object;
  const conditions =
    isRecord(status) && Array.isArray(status.conditions) ? status.conditions.filter(isRecord) : [];
  return {
    summary: summaryOf(kind, object),
    conditions: conditions.map((each) =>
      Object.fromEntries(Object.entries(each).filter(([, value]) => typeof value === "string")),
    ),
    children,
    hidden: hidden.sort(),
    events: events
      .filter(({ involvedObject }) => uids.has(involvedObject.uid ?? ""))
      .map(
        ({
          metadata,
          involvedObject: about,
          type = "Normal",
          reason = "",
          message = "",
          count,
          series,
          lastTimestamp,
          eventTime,
        }) => ({
          time: series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp,
          type,
          reason,
          about: `${about.kind} ${about.name}`,
          message,
          count: series?.count ?? count ?? 1,
        }),
      )
      .sort((a, b) => Date.parse(b.time) - Date.parse(a.time))
      .slice(0, MOST_EVENTS),
    yaml: writeYaml([{ apiVersion: kind.apiVersion, kind: kind.kind, spec, status }]),
  };
}

/** Newest first. Only an operator on Setpoint keeps a record. */
export async function timelineOf(
  client: Client,
  { kind, namespace, name }: Target,
): Promise<TimelineEntry[]> {
  // As in `setpoint why`, the cluster says whether the caller may see the object.
  await client.find(kind, name, { namespace, metadataOnly: true });
  const question = { resource: resourceName(kind), namespace, name };
  const answers = await Promise.allSettled(
    (await findSources(client, undefined)).map((source) => ask(source, question)),
  );
  const records = merged(answers.flatMap((each) => (each.status === "fulfilled" ? each.value : [])));
  return records.reverse().map((record) => {
    const { startedAt, result, milliseconds, operator, object, causes, writes, effects } = record;
    const told = causes.map(
      ({ type, object: other, fields = [] }) =>
        `${other ? `${nameBeside(object, other)} ` : ""}${type}${fields.length > 0 ? `: ${fields.join(", ")}` : ""}`,
    );
    return {
      startedAt,
      result,
      milliseconds,
      operator,
      outcome: resultOf(record),
      causes: [...new Set(told)],
      acts: [
        ...writes.map((write) => ({
          title: `${write.action} ${targetOf(object, write)}`,
          diff: diffLines(write),
        })),
        ...effects.map((effect) => ({ title: `effect ${effect.result}: ${effect.description}`, diff: [] })),
      ],
    };
  });
}
