import type { KubeObject } from "../wire/object.ts";
import { nameOf, type Path, pathText, textAt } from "./fields.ts";
import { describeGains, gainsByGrant } from "./rbac/gained.ts";
import { grantsIn } from "./rbac/grants.ts";
import { checkPowers } from "./rules/access.ts";
import { checkEveryone, checkUnknownRoles, checkWildcards } from "./rules/breadth.ts";
import { type Audited, type Hit, RULES, type RuleName, SEVERITIES, type Severity } from "./rules/catalog.ts";
import { checkEndpoints } from "./rules/endpoints.ts";
import { checkImages } from "./rules/images.ts";
import { checkLockout } from "./rules/lockout.ts";
import { checkPodSecurity } from "./rules/pod-security.ts";
import { checkReferences } from "./rules/references.ts";
import { type Waiver, waiverFor } from "./waivers.ts";

/** One risk in what an operator installs. */
export interface Finding {
  readonly rule: RuleName;
  readonly severity: Severity;
  /** Such as `ClusterRole/web`. */
  readonly object: string;
  readonly namespace?: string;
  /** In the object, such as `rules[2]`. */
  readonly field: string;
  readonly file?: string;
  readonly line?: number;
  /** It quotes the audited objects, so escape it for wherever it is shown. */
  readonly message: string;
  readonly why: string;
  readonly fix: string;
  /** The reason of the waiver that covers it. */
  readonly waived?: string;
}

/** Where a field was written. */
export interface Origin {
  readonly file?: string;
  readonly line?: number;
  /** A sentence to add to the finding's message. */
  readonly note?: string;
}

export interface AuditOptions {
  /** The namespace of objects that name none; "default" by default. */
  readonly namespace?: string;
  /** The objects of an earlier version. Each permission gained since then is a finding. */
  readonly since?: readonly KubeObject[];
  readonly waivers?: readonly Waiver[];
  originOf?(object: KubeObject, path: Path): Origin | undefined;
}

const CHECKS = [
  checkWildcards,
  checkEveryone,
  checkPowers,
  checkUnknownRoles,
  checkPodSecurity,
  checkImages,
  checkLockout,
  checkEndpoints,
  checkReferences,
];

/** The findings about these objects, the most severe first. Waived ones are marked, and stay in the list. */
export function auditObjects(objects: readonly KubeObject[], options: AuditOptions = {}): Finding[] {
  const { namespace: home = "default", since, waivers = [] } = options;
  const audited = { objects, home, grants: grantsIn(objects, home) };
  const rules = Object.keys(RULES);
  return [...CHECKS.flatMap((check) => check(audited)), ...(since ? gainedSince(since, audited) : [])]
    .map((hit) => {
      const finding = findingOf(hit, options.originOf?.(hit.object, hit.path));
      const waiver = waiverFor(finding, waivers);
      return waiver ? { ...finding, waived: waiver.reason } : finding;
    })
    .sort((a, b) => rank(b.severity) - rank(a.severity) || rules.indexOf(a.rule) - rules.indexOf(b.rule));
}

/** The findings that are not waived, and are at least this severe. */
export function failing(findings: readonly Finding[], threshold: Severity): Finding[] {
  return findings.filter(({ severity, waived }) => waived === undefined && rank(severity) >= rank(threshold));
}

function rank(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}

function gainedSince(before: readonly KubeObject[], { grants, home }: Audited): Hit[] {
  return gainsByGrant(grantsIn(before, home), grants).map(({ grant: { object, path }, gained }) => ({
    rule: "permissions-gained",
    object,
    path,
    message: `New in this version: ${describeGains(gained).join("; ")}.`,
  }));
}

function findingOf({ rule, severity, object, path, message }: Hit, { note, ...place }: Origin = {}): Finding {
  const namespace = textAt(object, "metadata", "namespace");
  return {
    rule,
    severity: severity ?? RULES[rule].severity,
    object: `${object.kind}/${nameOf(object)}`,
    ...(namespace !== undefined && { namespace }),
    field: pathText(path),
    ...place,
    message: note ? `${message} ${note}` : message,
    why: RULES[rule].why,
    fix: RULES[rule].fix,
  };
}
