import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { folderWith, ROOT } from "../../src/cli/fixtures/cli.ts";
import { debianPrograms } from "../../src/testing/programs/debian.ts";

const promtool = (await debianPrograms({ packages: ["promtool"], suite: "trixie" })).path("promtool");
const read = (operator, name) => readFileSync(join(ROOT, "operators", operator, "monitoring", name), "utf8");

function expectToPass(files, ...args) {
  const cwd = folderWith(
    Object.fromEntries(Object.entries(files).map(([name, value]) => [name, JSON.stringify(value)])),
  );
  const { status, stdout, stderr } = spawnSync(promtool, args, { cwd, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
}

/** Each series, when all is well and when nothing is. */
const ETCD = {
  etcd_operator_has_quorum: ["1x30", "0x30"],
  etcd_operator_replicas_wanted: ["3x30", "3x30"],
  etcd_operator_replicas_healthy: ["3x30", "2x30"],
  etcd_operator_members_unstable: ["0x30", "1x30"],
  etcd_operator_database_bytes: ["80x30", "90x30"],
  etcd_operator_quota_bytes: ["100x30", "100x30"],
  etcd_operator_backup_failing: ["0x30", "1x30"],
  etcd_operator_backup_interval_seconds: ["60x30", "60x30"],
  etcd_operator_last_backup_timestamp_seconds: ["1+60x30", "1x30"],
  etcd_operator_last_recovery_timestamp_seconds: ["0x30", "1x30"],
  etcd_server_leader_changes_seen_total: ["1x30", "0+1x30"],
  up: ["1x30", "0x30"],
  'etcd_disk_wal_fsync_duration_seconds_bucket le="0.512"': ["0+100x30", "0+50x30"],
  'etcd_disk_wal_fsync_duration_seconds_bucket le="0.008"': ["0+100x30", "0+10x30"],
  'etcd_disk_wal_fsync_duration_seconds_bucket le="+Inf"': ["0+100x30", "0+100x30"],
};

const POSTGRES = {
  postgres_operator_writable: ["1x90", "0x90"],
  postgres_operator_failover_ready: ["1x90", "0x90"],
  postgres_operator_replicas_wanted: ["3x90", "3x90"],
  postgres_operator_replicas_healthy: ["3x90", "2x90"],
  postgres_operator_timeline: ["2x90", "1+1x90"],
  postgres_operator_archive_failing: ["0x90", "1x90"],
  postgres_operator_archive_waiting_files: ["1x90", "99x90"],
  postgres_operator_backup_failing: ["0x90", "1x90"],
  postgres_operator_backup_interval_seconds: ["60x90", "60x90"],
  postgres_operator_last_backup_timestamp_seconds: ["1+60x90", "1x90"],
  postgres_operator_drill_failing: ["0x90", "1x90"],
  postgres_operator_lag_seconds: ["1x90", "99x90"],
  postgres_operator_connections: ["80x90", "90x90"],
  postgres_operator_max_connections: ["100x90", "100x90"],
  postgres_operator_volume_used_bytes: ["80x90", "90x90"],
  postgres_operator_volume_bytes: ["100x90", "100x90"],
};
const OPERATORS = [
  ["etcd", ETCD, "30m"],
  ["postgres", POSTGRES, "90m"],
] as const;

test.each(OPERATORS)(
  "%s: every alert fires for a cluster in trouble, and none for a sound one",
  (operator, all, eval_time) => {
    const { spec } = parse(read(operator, "alerts.yaml"));
    const input_series = Object.entries(all).flatMap(([series, both]) => {
      const [name, ...labels] = series.split(" ");
      return ["sound", "troubled"].map((cluster, at) => ({
        series: `${name}{${['cluster_namespace="n"', `cluster_name="${cluster}"`, ...labels].join(",")}}`,
        values: both[at],
      }));
    });
    const { rules } = spec.groups[0];
    const exp_samples = rules.map(({ alert }) => ({
      labels: `{alertname="${alert}",cluster_name="troubled"}`,
      value: 1,
    }));
    const expr = 'count by (alertname, cluster_name) (ALERTS{alertstate="firing"})';
    const tests = [{ interval: "1m", input_series, promql_expr_test: [{ expr, eval_time, exp_samples }] }];
    expectToPass(
      { "rules.yaml": spec, "test.yaml": { rule_files: ["rules.yaml"], tests } },
      "test",
      "rules",
      "test.yaml",
    );
    expect(rules.filter(({ annotations }) => !annotations.runbook)).toEqual([]);
  },
);

test.each(OPERATORS)("%s: the dashboard's queries are PromQL", (operator) => {
  const queries = JSON.parse(read(operator, "dashboard.json")).panels.flatMap(({ targets }) => targets);
  const rules = queries.map(({ expr }, at) => ({
    record: `panel${at}`,
    expr: expr.replaceAll("$__rate_interval", "1m"),
  }));
  expectToPass({ "rules.yaml": { groups: [{ name: "dashboard", rules }] } }, "check", "rules", "rules.yaml");
});
