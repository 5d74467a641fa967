// One object in, one verdict out. Nothing here depends on any other object, so none can spoil another.
import { type MonitorSpec, podMonitorSpec, ruleSpec, serviceMonitorSpec } from "../kinds/monitor-specs.ts";
import type { Monitor } from "../kinds/monitors.ts";
import { checked } from "./check.ts";
import { type Namespaces, namespacesOf } from "./discovery.ts";
import type { Fragment } from "./fragment.ts";
import { Refusal, refuse } from "./refusal.ts";
import { groupsOf } from "./rules.ts";
import { jobsOf } from "./scrape.ts";
import { sourcesOf } from "./sources.ts";
import { type Policy, type Sources, Translation } from "./translation.ts";

/** What is wrong with an object. Unless it is `refused`, it is loaded all the same. */
export interface Problem {
  readonly refused: boolean;
  readonly reason: string;
  readonly message: string;
}

export interface Verdict {
  /** Absent if the object is refused. */
  readonly fragment?: Fragment;
  readonly problem?: Problem;
  /** Where its jobs look for targets. */
  readonly namespaces: Namespaces;
  readonly readsNodes: boolean;
}

type Subject = Pick<Monitor, "kind" | "spec"> & {
  readonly metadata: { readonly name: string; readonly namespace?: string };
};

const LARGEST = 2 << 20;
const MOST_SOURCES = 100;
const MOST_WARNINGS = 3;

export function idOf({ kind, metadata }: Subject): string {
  return `${kind}/${metadata.namespace}/${metadata.name}`;
}

/** What to read before `translate`. An object that will be refused unread needs nothing. */
export function sourcesNeeded(object: Subject): string[] {
  try {
    return object.kind === "PrometheusRule" ? [] : monitorOf(object).sources;
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

export function translate(object: Subject, policy: Policy, sources: Sources): Verdict {
  const work = new Translation(policy, sources);
  try {
    const {
      scrapeConfigs = [],
      ruleGroups = [],
      namespaces = [],
      readsNodes = false,
    } = partsOf(object, work);
    const fragment = { id: idOf(object), scrapeConfigs, ruleGroups, files: work.files };
    return { fragment, problem: warningOf([...work.warnings]), namespaces, readsNodes };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return refusedFor(error);
  }
}

export function refusedFor({ reason, message }: Omit<Problem, "refused">): Verdict {
  return { problem: { refused: true, reason, message }, namespaces: [], readsNodes: false };
}

function monitorOf({ kind, spec: given }: Subject): { spec: MonitorSpec; sources: string[] } {
  const spec = checked<MonitorSpec>(kind === "PodMonitor" ? podMonitorSpec : serviceMonitorSpec, given);
  const endpoints = (kind === "PodMonitor" ? spec.podMetricsEndpoints : spec.endpoints) ?? [];
  const sources = [...new Set(endpoints.flatMap(sourcesOf))];
  if (sources.length > MOST_SOURCES)
    refuse("TooLarge", "spec", `names over ${MOST_SOURCES} Secrets and ConfigMaps`);
  return { spec, sources };
}

function partsOf(object: Subject, work: Translation): Partial<Fragment & Verdict> {
  const { kind, metadata } = object;
  if (kind === "PrometheusRule")
    return { ruleGroups: bounded(groupsOf(checked(ruleSpec, object.spec), work), work) };
  const { spec } = monitorOf(object);
  const namespaces = namespacesOf(spec, work);
  const scrapeConfigs = bounded(jobsOf({ kind, name: metadata.name, spec, namespaces }, work), work);
  return { scrapeConfigs, namespaces, readsNodes: spec.attachMetadata?.node };
}

/** Plain JSON. It stops at the limit, since a small object can ask for much. */
function bounded(parts: Iterable<object>, work: Translation): object[] {
  const all: object[] = [];
  let size = 0;
  for (const part of parts) {
    const text = JSON.stringify(part);
    size += text.length;
    const withFiles = Object.values(work.files).reduce((sum, file) => sum + file.length, size);
    if (withFiles > LARGEST)
      refuse("TooLarge", "spec", `gives over ${LARGEST >> 20} MiB of configuration: split the object`);
    all.push(JSON.parse(text) as object);
  }
  return all;
}

function warningOf(warnings: readonly string[]): Problem | undefined {
  if (warnings.length === 0) return undefined;
  const more = warnings.length > MOST_WARNINGS ? ` And ${warnings.length - MOST_WARNINGS} more.` : "";
  return { refused: false, reason: "Adjusted", message: warnings.slice(0, MOST_WARNINGS).join(" ") + more };
}
