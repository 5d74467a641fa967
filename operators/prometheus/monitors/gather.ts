// From a Prometheus to the fragments of everything that it selects.
import { setImmediate } from "node:timers/promises";
import { Namespace } from "setpoint/kinds";
import type { Namespaces } from "../config/discovery.ts";
import type { Fragment } from "../config/fragment.ts";
import { httpOf } from "../config/http.ts";
import { sourcesOf } from "../config/sources.ts";
import { idOf, refusedFor, sourcesNeeded, translate, type Verdict } from "../config/translate.ts";
import { type Policy, policyFor, Translation } from "../config/translation.ts";
import type { Http } from "../kinds/http.ts";
import type { Monitor, MonitorKind } from "../kinds/monitors.ts";
import type { Selecting } from "../kinds/selection.ts";
import { type MonitorContext } from "./access.ts";
import { readSources, type SourceContext } from "./read-sources.ts";
import { selectionsOf, selects } from "./select.ts";

export interface Judged extends Verdict {
  readonly id: string;
  readonly kind: MonitorKind;
  readonly object: Monitor;
}

export interface Gathered {
  /** In a stable order. That of an unchanged object is the very same value as before. */
  readonly fragments: readonly Fragment[];
  /** Where the server must be allowed to discover targets. Each exists. */
  readonly targetNamespaces: Namespaces;
  readonly readsNodes: boolean;
  readonly verdicts: readonly Judged[];
}

interface Known {
  /** Of the object and its policy. */
  readonly edition: string;
  readonly needs: readonly string[];
  readonly sourcesEdition: string;
  readonly verdict: Verdict;
}

/** How long to translate before the process's other work gets a turn. */
const SLICE_MS = 20;
/** Objects judged at once, since each Secret costs a request when it is first read. */
const BATCH = 16;

export async function gather(
  server: Selecting,
  settings: Pick<Policy, "version" | "scrapeInterval">,
  ctx: MonitorContext,
): Promise<Gathered> {
  const known = ctx.hold("verdicts", () => new Map<string, Known>());
  const home = { ...settings, namespace: server.metadata.namespace ?? "" };
  const chosen = await select(server, ctx);
  const verdicts: Judged[] = [];
  let since = performance.now();
  for (let from = 0; from < chosen.length; from += BATCH) {
    const batch = chosen.slice(from, from + BATCH).map(async ({ kind, object }): Promise<Judged> => {
      const id = idOf(object);
      const policy = policyFor(object.metadata.namespace ?? "", home, server.spec.tenancy);
      const now = await judge(object, policy, known.get(id), ctx);
      known.set(id, now);
      return { ...now.verdict, id, kind, object };
    });
    verdicts.push(...(await Promise.all(batch)));
    if (performance.now() - since < SLICE_MS) continue;
    await setImmediate();
    since = performance.now();
  }
  const ids = new Set(verdicts.map(({ id }) => id));
  for (const id of known.keys()) if (!ids.has(id)) known.delete(id);
  return {
    fragments: verdicts.flatMap(({ fragment }) => fragment ?? []),
    targetNamespaces: await existing(
      verdicts.map(({ namespaces }) => namespaces),
      ctx,
    ),
    readsNodes: verdicts.some(({ readsNodes }) => readsNodes),
    verdicts,
  };
}

/** The HTTP client's settings for something that the Prometheus itself names. It throws a `Refusal`. */
export async function httpClient(
  http: Http,
  namespace: string,
  version: string,
  ctx: SourceContext,
  at = "remoteWrite",
): Promise<{ config: object; files: Fragment["files"] }> {
  const { sources } = await readSources(sourcesOf(http), namespace, ctx);
  const work = new Translation({ namespace, version, scrapeInterval: "" }, sources);
  return { config: JSON.parse(JSON.stringify(httpOf(http, at, work))) as object, files: work.files };
}

async function select(server: Selecting, ctx: MonitorContext): Promise<Pick<Judged, "kind" | "object">[]> {
  const chosen: Pick<Judged, "kind" | "object">[][] = [];
  for (const { kind, objects, namespaces } of Object.values(selectionsOf(server))) {
    if (!objects) continue;
    const places = namespaces ? await ctx.list(Namespace, { labels: namespaces }) : [];
    const homes = new Map(places.map(({ metadata }) => [metadata.name, metadata]));
    const all = await ctx.list(kind, { labels: objects, allNamespaces: namespaces !== undefined });
    const here = all.filter((object) => selects(server, object, homes.get(object.metadata.namespace ?? "")));
    chosen.push(here.map((object) => ({ kind, object })));
  }
  return chosen.flat();
}

async function judge(
  object: Monitor,
  policy: Policy,
  before: Known | undefined,
  ctx: MonitorContext,
): Promise<Known> {
  const edition = JSON.stringify([object.metadata.uid, object.metadata.generation, policy]);
  const same = before?.edition === edition ? before : undefined;
  // A fault of ours that one object provokes must not hold up the others either.
  const guarded = <T>(work: () => T, instead: (message: string) => T): T => {
    try {
      return work();
    } catch (error) {
      ctx.log.error("Could not translate an object", { object: idOf(object), error: String(error) });
      return instead("The operator failed on this object: see its log.");
    }
  };
  const needs =
    same?.needs ??
    guarded(
      () => sourcesNeeded(object),
      () => [],
    );
  const { sources, edition: sourcesEdition } = await readSources(needs, policy.namespace, ctx);
  if (same?.sourcesEdition === sourcesEdition) return same;
  const verdict = guarded(
    () => translate(object, policy, sources),
    (message) => refusedFor({ reason: "InternalError", message }),
  );
  return { edition, needs, sourcesEdition, verdict };
}

/** A role cannot be bound in a namespace that is absent or going. */
async function existing(wanted: readonly Namespaces[], ctx: MonitorContext): Promise<Namespaces> {
  if (wanted.includes("all")) return "all";
  const names: string[] = [];
  for (const name of [...new Set(wanted.flat())].sort()) {
    const namespace = await ctx.get(Namespace, name);
    if (namespace && !namespace.metadata.deletionTimestamp) names.push(name);
  }
  return names;
}
