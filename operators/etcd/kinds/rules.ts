// What the API server itself refuses, whether or not the operator is running.

import type { CelRule } from "setpoint";
import { nameRule, volumeRule } from "setpoint/stateful";
import { FIRST_TO_DOWNGRADE } from "../versions.ts";

const part = (version: string, at: number): string => `int(${version}.split('.')[${at}])`;
const [MINOR, PATCH] = [part("self.spec.version", 1), part("self.spec.version", 2)];
const RUNNING = part("self.status.clusterVersion", 1);
const UNCHANGED =
  "!has(self.status) || !has(self.status.clusterVersion) || self.spec.version == oldSelf.spec.version";

const MANAGED = [
  "name|data-dir|wal-dir|config-file|version|help|force-new-cluster|strict-reconfig-check|pre-vote|unsafe-no-fsync",
  "quota-backend-bytes|auto-compaction-.*|enable-grpc-gateway|logger|log-outputs?|log-format",
  "listen-.*|advertise-.*|initial-advertise-.*|initial-cluster.*|discovery.*|proxy.*",
  "(client-|peer-|peer-client-)?(cert|key|trusted-ca)-file|(peer-)?(auto-tls|client-cert-auth)",
  "(experimental-)?peer-skip-client-san-verification",
].join("|");

export const OPTION_RULES: readonly [CelRule, ...CelRule[]] = [
  {
    rule: "self.all(flag, flag.matches('^[a-z][-a-z0-9]{0,79}$'))",
    message: "an option is the name of an etcd flag with no dashes in front, such as heartbeat-interval",
  },
  {
    rule: `self.all(flag, !flag.matches('^(${MANAGED})$'))`,
    message:
      "the operator manages this option: etcd's name, folders, addresses, TLS files, bootstrap, log output, quota and compaction cannot be set here",
  },
];

export const CLUSTER_RULES: readonly CelRule[] = [
  nameRule(40),
  {
    rule: `${MINOR} > 4 || ${PATCH} >= 16`,
    message: "the oldest etcd that the operator runs is 3.4.16",
    fieldPath: ".spec.version",
  },
  {
    rule: `${UNCHANGED} || ${MINOR} <= ${RUNNING} + 1`,
    message: "a minor version cannot be skipped: upgrade to the one after status.clusterVersion first",
    fieldPath: ".spec.version",
  },
  {
    rule: `${UNCHANGED} || ${MINOR} >= ${RUNNING} - (${RUNNING} >= ${FIRST_TO_DOWNGRADE} ? 1 : 0)`,
    message: "that downgrade is unsafe: restore a backup from before the upgrade into a new cluster",
    fieldPath: ".spec.version",
  },
  {
    rule: `!has(self.spec.restore) && !('Backup' in self.spec.recovery.from) || ${MINOR} > 5 || ${PATCH} >= (${MINOR} == 4 ? 27 : 10)`,
    message: "restoring a backup needs etcd 3.4.27, 3.5.10 or later, which can bump the revision",
    fieldPath: ".spec.version",
  },
  {
    rule: `${MINOR} < 7 || self.spec.options.all(flag, !flag.startsWith('experimental-'))`,
    message: "etcd 3.7 does not start with an experimental- option",
    fieldPath: ".spec.options",
  },
  volumeRule(),
  {
    rule: "!has(self.status) || !has(self.status.clusterID) || !has(self.spec.restore) || has(oldSelf.spec.restore) && self.spec.restore == oldSelf.spec.restore",
    message: "this cluster has data already: restore into a new EtcdCluster",
    fieldPath: ".spec.restore",
  },
  {
    rule: "!has(self.spec.restore) || !self.spec.storage.adopt",
    message: "a cluster starts either from a backup or from the volumes that it adopts: leave one out",
    fieldPath: ".spec.restore",
  },
];
