// What the API server itself refuses, whether or not the operator is running.
import type { Rule } from "setpoint";
import { MANAGED, NAME } from "../parameters.ts";

const atLeast = (size: string, floor: string): string => `!quantity(${size}).isLessThan(quantity(${floor}))`;
const HAS_DATA = "has(self.status) && has(self.status.systemID)";

export const PARAMETER_RULES: readonly [Rule, ...Rule[]] = [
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

export const RESTORE_RULE: Rule = {
  rule: "[has(self.cluster), has(self.backup), has(self.s3)].filter(given, given).size() == 1 && has(self.s3) == has(self.folder)",
  message: "give one of cluster, backup, or s3 with folder",
};

export const CLUSTER_RULES: readonly Rule[] = [
  {
    rule: "self.metadata.name.size() <= 40 && self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
    message:
      "the name must start with a letter, have no dot and be at most 40 characters, to fit in DNS names",
  },
  {
    rule: `!(${HAS_DATA}) || !has(self.status.major) || self.spec.version == oldSelf.spec.version || int(self.spec.version.split('.')[0]) >= self.status.major`,
    message:
      "an earlier major version cannot read the data: restore a backup from before the upgrade into a new cluster",
    fieldPath: ".spec.version",
  },
  {
    // Going by what the volumes were granted lets a size that was refused be taken back.
    rule: `self.spec.storage.size == oldSelf.spec.storage.size || ${atLeast("self.spec.storage.size", "oldSelf.spec.storage.size")} || has(self.status) && has(self.status.volumeSize) && ${atLeast("self.spec.storage.size", "self.status.volumeSize")}`,
    message: "a volume cannot shrink",
    fieldPath: ".spec.storage.size",
  },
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
