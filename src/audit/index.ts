// What an installer needs of the audit. It loads nothing of the CLI, the bundler or the test kit.
export { type AuditOptions, auditObjects, type Finding, failing } from "./findings.ts";
export { describeGains, type GainedPermission, permissionsGained } from "./rbac/gained.ts";
export {
  type Permission,
  PermissionSet,
  permissionsOfRule,
  rulesCover,
  rulesOfPermissions,
} from "./rbac/permissions.ts";
export { SEVERITIES, type Severity } from "./rules/catalog.ts";
export { type Waiver, waiverProblem } from "./waivers.ts";
