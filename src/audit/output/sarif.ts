import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { Finding } from "../findings.ts";
import { RULES, type Severity } from "../rules/catalog.ts";

const LEVELS: Record<Severity, string> = { low: "note", medium: "warning", high: "error", critical: "error" };
/** GitHub ranks alerts by this score. */
const SCORES: Record<Severity, string> = { low: "2.0", medium: "5.5", high: "8.0", critical: "9.5" };

/** A SARIF 2.1.0 log. Files below `root` get relative addresses, which code scanning needs. */
export function sarifOf(findings: readonly Finding[], version: string, root: string): object {
  const rules = Object.entries(RULES).map(([id, { title, severity, why, fix }]) => ({
    id,
    shortDescription: { text: title },
    fullDescription: { text: why },
    help: { text: fix },
    defaultConfiguration: { level: LEVELS[severity] },
    properties: { tags: ["security"], "security-severity": SCORES[severity] },
  }));
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    ruleIndex: rules.findIndex(({ id }) => id === finding.rule),
    level: LEVELS[finding.severity],
    message: { text: literal(finding.message) },
    locations: [locationOf(finding, root)],
    ...(finding.waived !== undefined && {
      suppressions: [{ kind: "external", status: "accepted", justification: finding.waived }],
    }),
    properties: { severity: finding.severity },
  }));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "setpoint audit", version, rules } }, results }],
  };
}

/** In a message, brackets would make a link and braces a placeholder. */
function literal(text: string): string {
  return text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&");
}

function locationOf({ object, namespace, field, file, line = 1 }: Finding, root: string): object {
  const fullyQualifiedName = `${namespace ? `${namespace}/` : ""}${object}/${field}`;
  const logicalLocations = [{ name: object, fullyQualifiedName, kind: "resource" }];
  if (file === undefined) return { logicalLocations };
  const below = relative(root, file);
  const isOutside = below.split(sep)[0] === ".." || isAbsolute(below);
  const uri = isOutside ? pathToFileURL(file).href : below.split(sep).map(encodeURIComponent).join("/");
  return { physicalLocation: { artifactLocation: { uri }, region: { startLine: line } }, logicalLocations };
}
