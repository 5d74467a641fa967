// A PrometheusRule as the groups of one rule file.
import type { Rule, RuleGroup, RuleSpec } from "../kinds/monitor-specs.ts";
import { expressionOf } from "./promql.ts";
import { quote, refuse } from "./refusal.ts";
import { callsQuery } from "./templates.ts";
import { TRUST, type Translation } from "./translation.ts";
import { durationOf, durationText, filled, intervalOf, isLabelName } from "./values.ts";

type Texts = Readonly<Record<string, string>>;

export function* groupsOf({ groups = [] }: RuleSpec, work: Translation): Generator<object> {
  const names = new Set<string>();
  for (const [index, group] of groups.entries()) {
    const at = `spec.groups[${index}]`;
    if (names.has(group.name))
      refuse("InvalidField", `${at}.name`, `is ${quote(group.name)}, like an earlier group's`);
    names.add(group.name);
    if (group.partial_response_strategy)
      work.warn(`${at}.partial_response_strategy`, "is left out, since only Thanos reads it");
    checkTexts(group.labels, `${at}.labels`, work);
    const offset = durationText(durationOf(group.query_offset, `${at}.query_offset`));
    yield {
      name: group.name,
      interval: durationText(intervalOf(group.interval, `${at}.interval`, work)),
      query_offset: work.since("2.53", `${at}.query_offset`, offset),
      limit: group.limit || undefined,
      rules: rulesOf(group, at, work),
    };
  }
}

function rulesOf({ rules = [], labels = {} }: RuleGroup, at: string, work: Translation): object[] {
  // Only version 3 has a group's labels, so each rule gets a copy.
  if (JSON.stringify(labels).length * rules.length > 1 << 20)
    refuse("TooLarge", `${at}.labels`, "take over 1 MiB once each rule has them");
  return rules.map((rule, index) => ruleOf(rule, labels, `${at}.rules[${index}]`, work));
}

function ruleOf(rule: Rule, inherited: Texts, at: string, work: Translation): object {
  const { record, alert } = rule;
  const { namespace, labelled } = work.policy;
  if (!record === !alert) refuse("InvalidField", at, "needs either record or alert");
  const ofAlert = {
    for: durationText(durationOf(rule.for, `${at}.for`)),
    keep_firing_for: durationText(durationOf(rule.keep_firing_for, `${at}.keep_firing_for`)),
    annotations: filled(rule.annotations),
  };
  if (record) {
    if (!isLabelName(record.replaceAll(":", "_"), work))
      refuse("InvalidField", `${at}.record`, `is ${quote(record)}, which is not a metric's name`);
    const [stray] = Object.entries(ofAlert).find(([, value]) => value) ?? [];
    if (stray) refuse("InvalidField", `${at}.${stray}`, "is only for alerts");
  }
  checkTexts(rule.labels, `${at}.labels`, work);
  checkTexts(rule.annotations, `${at}.annotations`, work);
  const labels = { ...inherited, ...rule.labels };
  if (Object.hasOwn(labels, "__name__")) refuse("InvalidField", `${at}.labels`, "cannot have __name__");
  if (
    labelled &&
    labels.namespace !== undefined &&
    labels.namespace !== namespace &&
    !/\$labels\.namespace\b/.test(labels.namespace)
  )
    work.warn(`${at}.labels.namespace`, `is replaced with ${namespace}: ${TRUST}`);
  return {
    ...(record ? { record } : { alert, ...ofAlert }),
    expr: expressionOf(String(rule.expr), `${at}.expr`, work),
    labels: labelled ? { ...labels, namespace } : filled(labels),
  };
}

function checkTexts(texts: Texts = {}, at: string, work: Translation): void {
  for (const [name, text] of Object.entries(texts)) {
    if (!isLabelName(name, work))
      refuse("InvalidField", at, `has ${quote(name)}, which is not a label's name`);
    if (work.policy.labelled && callsQuery(text))
      refuse(
        "NotAllowed",
        at,
        `calls query in ${quote(name)}, which could read other namespaces' series: remove it, or ${TRUST}`,
      );
  }
}
