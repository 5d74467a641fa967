import { groupBy } from "../fields.ts";
import type { Finding } from "../findings.ts";
import { SEVERITIES } from "../rules/catalog.ts";

function placeOf({ object, namespace, field, file, line }: Finding): string {
  if (file !== undefined) return line === undefined ? file : `${file}:${line}`;
  const inCluster = `${object}${namespace ? ` in ${namespace}` : ""}, ${field}`;
  return line === undefined ? inCluster : `line ${line}: ${inCluster}`;
}

/** Two lines for each finding, then why each rule matters. They quote the audited objects, unescaped. */
export function tableOf(findings: readonly Finding[]): string[] {
  if (findings.length === 0) return ["No findings."];
  const open = findings.filter(({ waived }) => waived === undefined);
  const waived = findings.filter((finding) => finding.waived !== undefined);
  const width = findings.reduce((most, { rule }) => Math.max(most, rule.length), 0);
  const row = (severity: string, rule: string, place: string): string =>
    `${severity.padEnd(8)}  ${rule.padEnd(width)}  ${place}`;
  const indent = " ".repeat(10);
  const counts = SEVERITIES.toReversed().flatMap((severity) => {
    const count = open.filter((finding) => finding.severity === severity).length;
    return count > 0 ? `${count} ${severity}` : [];
  });
  return [
    row("SEVERITY", "RULE", "PLACE"),
    ...[...open, ...waived].flatMap((finding) => [
      row(finding.waived === undefined ? finding.severity : "waived", finding.rule, placeOf(finding)),
      indent + finding.message,
      ...(finding.waived === undefined ? [] : [`${indent}Waived: ${finding.waived.replace(/\s+/g, " ")}`]),
    ]),
    ...[...groupBy(open, ({ rule }) => rule)].flatMap(([rule, [{ why, fix }]]) => [
      "",
      rule,
      `  Why: ${why}`,
      `  Fix: ${fix}`,
    ]),
    "",
    `Findings: ${[...counts, ...(waived.length > 0 ? [`${waived.length} waived`] : [])].join(", ")}.`,
  ];
}
