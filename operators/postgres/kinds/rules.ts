// What the API server itself refuses, whether or not the operator is running.

import type { CelRule } from "setpoint";
import { nameRule, volumeRule } from "setpoint/stateful";
import { MANAGED, NAME } from "../parameters.ts";

const HAS_DATA = "has(self.status) && has(self.status.systemID)";

export const PARAMETER_RULES: readonly [CelRule, ...CelRule[]] = [
  {
    rule: `self.all(name, name.matches('^${NAME}$'))`,
    message: "a parameter is the name of a setting in lower case, such as max_connections",
  },
  {
    rule: `self.all(name, !name.matches('^(${MANAGED})$'))`,
    message:
      "the operator manages this parameter: files, addresses, TLS files, durability, replication, commands and the log's format cannot be set here",
  },
];

export const RESTORE_RULE: CelRule = {
  rule: "[has(self.cluster), has(self.backup), has(self.s3)].filter(given, given).size() == 1 && has(self.s3) == has(self.folder)",
  message: "give one of cluster, backup, or s3 with folder",
};

export const CLUSTER_RULES: readonly CelRule[] = [
  nameRule(40),
  {
    rule: `!(${HAS_DATA}) || !has(self.status.major) || self.spec.version == oldSelf.spec.version || int(self.spec.version.split('.')[0]) >= self.status.major`,
    message:
      "an earlier major version cannot read the data: restore a backup from before the upgrade into a new cluster",
    fieldPath: ".spec.version",
  },
  volumeRule(),
  {
    rule: `!(${HAS_DATA}) || !has(self.spec.restore) || has(oldSelf.spec.restore) && self.spec.restore == oldSelf.spec.restore`,
    message: "this cluster has data already: restore into a new PostgresCluster",
    fieldPath: ".spec.restore",
  },
  {
    rule: `!(${HAS_DATA}) || self.spec.locale == oldSelf.spec.locale`,
    message: "the locale is fixed when the data is made",
    fieldPath: ".spec.locale",
  },
  {
    rule: "!has(self.spec.restore) || !self.spec.storage.adopt",
    message: "a cluster starts either from a backup or from the volumes that it adopts: leave one out",
    fieldPath: ".spec.restore",
  },
];
