// The customize hook, and the reading of what it asks for.
import type { Selector } from "../../../wire/selector.ts";
import type { EngineKind } from "../../files/index.ts";
import type { Hook } from "../declaration.ts";
import { type Live, type Round, reaches, reachOf } from "../setup.ts";
import { shownParent } from "../status.ts";
import { parseRelatedRules, type RelatedRule } from "./answer.ts";
import { hookError } from "./caller.ts";

export interface Group {
  readonly kind: EngineKind;
  readonly objects: readonly Live[];
}

/** Each read is a subscription, so a change to a related object calls the hooks again. */
export async function relatedTo(round: Round): Promise<Group[]> {
  const { setup, parent, ctx } = round;
  const hook = setup.hooks.customize;
  if (!hook) return [];
  const request = { controller: setup.source.value, parent: shownParent(setup, parent) };
  const groups = new Map<EngineKind, Live[]>();
  for (const rule of parseRelatedRules(hook, await setup.caller.call(hook, request, ctx.signal))) {
    const kind = declaredKind(round, hook, rule);
    groups.set(kind, (groups.get(kind) ?? []).concat(await find(round, hook, kind, rule)));
  }
  return [...groups].map(([kind, objects]) => ({ kind, objects }));
}

function declaredKind({ setup }: Round, hook: Hook, { apiVersion, resource }: RelatedRule): EngineKind {
  const kind = setup.related.find((each) => each.apiVersion === apiVersion && each.plural === resource);
  if (kind) return kind;
  const problem = `asked for ${resource} of ${apiVersion}, which is not declared. Add its kind to "reads" in setpoint.yaml.`;
  throw hookError("KindNotDeclared", hook, problem);
}

async function find(round: Round, hook: Hook, kind: EngineKind, rule: RelatedRule): Promise<Live[]> {
  const { ctx } = round;
  const names = rule.names ?? [];
  const refuse = (problem: string): never => {
    throw hookError("HookAnswerInvalid", hook, `gave an invalid rule for ${rule.resource}: ${problem}.`);
  };
  if (names.length > 0 && (rule.labelSelector || rule.namespaceSelector))
    refuse("give names or selectors, not both");
  if (rule.namespace && rule.namespaceSelector) refuse("give namespace or namespaceSelector, not both");
  if (rule.namespaceSelector && !kind.namespaced) refuse("they have no namespace to select");

  const labels = rule.labelSelector ?? undefined;
  const places = kind.namespaced ? await placesOf(round, hook, rule) : [undefined];
  if (places === "all") {
    const all = await ctx.list(kind, { allNamespaces: true, labels });
    return names.length > 0 ? all.filter(({ metadata }) => names.includes(metadata.name)) : all;
  }
  const found: (Live | undefined)[][] = [];
  for (const namespace of places) {
    if (names.length === 0) found.push(await ctx.list(kind, { namespace, labels }));
    for (const name of names) found.push([await ctx.get(kind, name, { namespace })]);
  }
  return found.flat().filter((object) => object !== undefined);
}

async function placesOf(round: Round, hook: Hook, rule: RelatedRule): Promise<"all" | readonly string[]> {
  const { namespace, namespaceSelector, resource } = rule;
  const home = round.parent.metadata.namespace;
  const refuse = (where: string, remedy: string): never => {
    throw hookError("NamespaceForbidden", hook, `asked for ${resource} in ${where}. ${remedy}`);
  };
  const where = namespace ? `namespace ${JSON.stringify(namespace)}` : "other namespaces";
  if (home && hook.version === "v1") {
    if (namespaceSelector || (namespace && namespace !== home)) {
      refuse(
        where,
        "Version v1 keeps to the parent's namespace: use v2, and otherNamespaces in setpoint.yaml.",
      );
    }
    return [home];
  }
  const reach = reachOf(round);
  const beyond = namespace
    ? !reaches(round, namespace)
    : namespaceSelector && home && reach !== "all" && reach.length === 1;
  if (beyond) refuse(where, "That is not declared: see otherNamespaces in setpoint.yaml.");
  if (namespaceSelector) return selected(round, hook, namespaceSelector);
  return namespace ? [namespace] : reach;
}

async function selected(round: Round, hook: Hook, labels: Selector): Promise<string[]> {
  const kind = declaredKind(round, hook, { apiVersion: "v1", resource: "namespaces" });
  const names = (await round.ctx.list(kind, { labels })).map(({ metadata }) => metadata.name);
  return names.filter((name) => reaches(round, name));
}
