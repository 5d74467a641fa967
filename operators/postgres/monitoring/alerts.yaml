apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: postgres
spec:
  groups:
    - name: postgres
      rules:
        - alert: PostgresNotWritable
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_writable) == 0
          for: 1m
          labels: { severity: critical }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} takes no writes."
            runbook: >-
              Read the Ready and Available conditions. CannotProveSafety names the instances that must come
              back. QuorumMissing ends once a standby streams again.
        - alert: PostgresCannotFailOver
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_failover_ready) == 0 and max by
            (cluster_namespace, cluster_name) (postgres_operator_replicas_healthy) < max by
            (cluster_namespace, cluster_name) (postgres_operator_replicas_wanted)
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} could not fail over with proof."
            runbook: >-
              status.members gives each standby's trouble. To replace one now, delete its volume claim.
        - alert: PostgresKeepsFailingOver
          expr: >-
            max by (cluster_namespace, cluster_name) (changes(postgres_operator_timeline[30m])) > 3
          for: 1m
          labels: { severity: warning }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} keeps changing its primary."
            runbook: >-
              status.lastHandover and the Events say why. Look for a memory limit, a full volume or a poor
              network, or raise spec.failover.after.
        - alert: PostgresArchiveFailing
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_archive_failing) == 1
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} cannot archive its WAL, which will fill its volumes."
            runbook: >-
              The Archiving condition has the store's answer. Mend the Secret or spec.backup.s3. Removing
              spec.backup frees the WAL, and leaves a gap in the archive.
        - alert: PostgresArchiveBehind
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_archive_waiting_files) > 50
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} writes WAL faster than it is archived."
            runbook: >-
              Give the instances more CPU or a nearer store, or set wal_compression.
        - alert: PostgresBackupFailing
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_backup_failing) == 1
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: "Backups of PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} are failing."
            runbook: >-
              The BackedUp condition gives the cause. The backup is retried until that is mended.
        - alert: PostgresBackupOld
          expr: >-
            time() - max by (cluster_namespace, cluster_name)
            (postgres_operator_last_backup_timestamp_seconds) > 2 * (max by (cluster_namespace,
            cluster_name) (postgres_operator_backup_interval_seconds) > 0)
          for: 1h
          labels: { severity: warning }
          annotations:
            summary: "PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} has missed two scheduled backups."
            runbook: >-
              Look at its unfinished PostgresBackup, and at that one's Pod.
        - alert: PostgresDrillFailing
          expr: >-
            max by (cluster_namespace, cluster_name) (postgres_operator_drill_failing) == 1
          for: 1m
          labels: { severity: critical }
          annotations:
            summary: "The newest backup of PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} could not be restored."
            runbook: >-
              status.lastDrill says why. If the archive has a gap or is damaged, take a new backup now.
        - alert: PostgresStandbyLagging
          expr: >-
            max by (cluster_namespace, cluster_name, member) (postgres_operator_lag_seconds) > 60
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.member }} of PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is over a minute behind."
            runbook: >-
              Its readers see old data, and a failover would wait for it. Look for long queries there, or a
              slow volume.
        - alert: PostgresConnectionsNearLimit
          expr: >-
            max by (cluster_namespace, cluster_name, member) (postgres_operator_connections) > 0.85 * max by
            (cluster_namespace, cluster_name, member) (postgres_operator_max_connections)
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: "{{ $labels.member }} of PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is near max_connections."
            runbook: >-
              Put a pooler before it, or raise spec.parameters.max_connections.
        - alert: PostgresVolumeFilling
          expr: >-
            max by (cluster_namespace, cluster_name, member) (postgres_operator_volume_used_bytes) > 0.85 *
            max by (cluster_namespace, cluster_name, member) (postgres_operator_volume_bytes)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: "The volume of {{ $labels.member }} of PostgreSQL {{ $labels.cluster_namespace }}/{{ $labels.cluster_name }} is nearly full."
            runbook: >-
              Raise spec.storage.size or maxSize. The StorageAvailable and Archiving conditions say if growth
              was refused, or WAL is piling up.
