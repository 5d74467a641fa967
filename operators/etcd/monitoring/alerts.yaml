apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: etcd
spec:
  groups:
    - name: etcd
      rules:
        - alert: EtcdNoQuorum
          expr: >-
            max by (cluster_namespace, cluster_name) (etcd_operator_has_quorum) == 0
          for: 1m
          labels: { severity: critical }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has no quorum."
            runbook: >-
              Read the Ready condition. NoQuorum names each member's trouble, and ends once most can start.
              QuorumLost needs the lost nodes back, or spec.recovery.from. Unreachable means that the
              operator's traffic to port 2379 is blocked.
        - alert: EtcdMemberDown
          expr: >-
            up{cluster_name!=""} == 0
          for: 30s
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.pod }} of etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} does not answer."
            runbook: >-
              status.members gives the cause. The member is replaced after spec.autopilot.replaceAfter; to
              replace it now, delete its volume claim.
        - alert: EtcdMembersMissing
          expr: >-
            max by (cluster_namespace, cluster_name) (etcd_operator_replicas_healthy) < max by
            (cluster_namespace, cluster_name) (etcd_operator_replicas_wanted)
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has fewer healthy members than its spec asks for."
            runbook: >-
              Read the Ready condition. RolloutStuck needs the spec corrected or reverted. AddingMember
              usually means that a Pod cannot be scheduled, or a claim cannot be bound.
        - alert: EtcdMemberUnstable
          expr: >-
            max by (cluster_namespace, cluster_name) (etcd_operator_members_unstable) == 1
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "A member of etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is slow or keeps failing."
            runbook: >-
              The MembersStable condition names it. Check its memory limit, disk and node. To move it, cordon
              the node and delete its volume claim.
        - alert: EtcdSlowDisk
          expr: >-
            histogram_quantile(0.99, sum by (cluster_namespace, cluster_name, pod, le)
            (rate(etcd_disk_wal_fsync_duration_seconds_bucket{cluster_name!=""}[5m]))) > 0.5
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.pod }} of etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} takes over 0.5 s to sync its log."
            runbook: >-
              Set spec.storage.className to faster storage, and then delete the members' volume claims: each
              is moved in turn.
        - alert: EtcdLeaderChanges
          expr: >-
            max by (cluster_namespace, cluster_name)
            (increase(etcd_server_leader_changes_seen_total{cluster_name!=""}[15m])) > 5
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} keeps changing its leader."
            runbook: >-
              Look for a slow disk, a CPU limit or a poor network. Over distance, raise heartbeat-interval and
              election-timeout in spec.options.
        - alert: EtcdNearlyFull
          expr: >-
            max by (cluster_namespace, cluster_name) (etcd_operator_database_bytes) > 0.85 * max by
            (cluster_namespace, cluster_name) (etcd_operator_quota_bytes)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is near its quota, at which it stops taking writes."
            runbook: >-
              Delete keys, shorten spec.autopilot.history, or raise spec.quota or spec.autopilot.maxQuota. A
              volume must hold twice the quota and 512Mi.
        - alert: EtcdBackupFailing
          expr: >-
            max by (cluster_namespace, cluster_name) (etcd_operator_backup_failing) == 1
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "Backups of etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} are failing."
            runbook: >-
              The BackedUp condition gives the cause, which is usually the credentials, the bucket or the
              schedule. A backup is retried once it is mended.
        - alert: EtcdBackupOld
          expr: >-
            time() - (max by (cluster_namespace, cluster_name) (etcd_operator_last_backup_timestamp_seconds) >
            0) > 2 * (max by (cluster_namespace, cluster_name) (etcd_operator_backup_interval_seconds) > 0)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has missed two scheduled backups."
            runbook: >-
              Look at the newest EtcdBackup: the next is not made while it is still running.
        - alert: EtcdRecovered
          expr: >-
            time() - (max by (cluster_namespace, cluster_name) (etcd_operator_last_recovery_timestamp_seconds) > 0)
            < 3600
          for: 0m
          labels: { severity: critical }
          annotations:
            summary: "etcd {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} recovered from a loss of quorum, and may have lost writes."
            runbook: >-
              status.lastRecovery says from what, and after which revision. Check the applications, take a backup,
              and delete the claims labelled etcd.setpoint.dev/set-aside when they are no longer needed.
