metadata:
  name: basic-pg-0-report
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: postgres.setpoint.dev/v1
      kind: PostgresCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
apiVersion: v1
kind: ConfigMap
---
data:
  ledger.json: |-
    {
     "format": 1,
     "lineage": "LINEAGE",
     "next": 1,
     "major": 18,
     "locale": "C.UTF-8",
     "instances": [
      {
       "name": "basic-pg-0",
       "reader": false,
       "phase": "joining",
       "launch": {
        "version": "18.6",
        "image": "docker.io/library/postgres:18.6",
        "resources": {
         "requests": {
          "cpu": "100m",
          "memory": "512Mi"
         }
        },
        "pod": {}
       },
       "parameters": {
        "max_connections": "100",
        "max_worker_processes": "8",
        "max_wal_senders": "32",
        "max_prepared_transactions": "0",
        "max_locks_per_transaction": "64",
        "shared_buffers": "104MB",
        "effective_cache_size": "312MB",
        "maintenance_work_mem": "26MB",
        "work_mem": "2MB",
        "max_wal_size": "1280MB",
        "wal_keep_size": "640MB",
        "max_slot_wal_keep_size": "2560MB",
        "wal_level": "replica",
        "archive_timeout": "5min",
        "hot_standby_feedback": "on",
        "wal_sender_timeout": "20s",
        "log_timezone": "UTC",
        "timezone": "UTC"
       }
      }
     ],
     "epoch": 1,
     "primary": "basic-pg-0",
     "timeline": 1,
     "listed": {
      "names": [],
      "acks": 0,
      "revision": 1
     },
     "proof": {
      "names": [],
      "acks": 0
     },
     "open": false,
     "readers": {
      "count": 0
     }
    }
metadata:
  name: basic-pg-ledger
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
    setpoint.dev/intent: retained
  resourceVersion: "1"
apiVersion: v1
kind: ConfigMap
---
metadata:
  name: basic-pg-0
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/component: instance
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    postgres.setpoint.dev/class: ""
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
    setpoint.dev/intent: retained
  resourceVersion: "1"
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 10Gi
apiVersion: v1
kind: PersistentVolumeClaim
---
metadata:
  name: basic-pg-0
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/component: instance
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    postgres.setpoint.dev/role: none
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    kubectl.kubernetes.io/default-container: postgres
    postgres.setpoint.dev/launch: f6b284a51336
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
    setpoint.dev/intent: created
  ownerReferences:
    - apiVersion: postgres.setpoint.dev/v1
      kind: PostgresCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
  resourceVersion: "1"
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - podAffinityTerm:
            labelSelector:
              matchLabels:
                app.kubernetes.io/component: instance
                app.kubernetes.io/instance: basic
                app.kubernetes.io/name: postgres
            topologyKey: kubernetes.io/hostname
          weight: 100
        - podAffinityTerm:
            labelSelector:
              matchLabels:
                app.kubernetes.io/component: instance
                app.kubernetes.io/instance: basic
                app.kubernetes.io/name: postgres
            topologyKey: topology.kubernetes.io/zone
          weight: 50
  automountServiceAccountToken: true
  containers:
    - command:
        - /setpoint/agent/ld.so
        - --library-path
        - /setpoint/agent/lib
        - /setpoint/agent/bin/node
        - --enable-source-maps
        - /setpoint/agent/main.mjs
        - instance
        - basic
        - basic-pg-0
        - $(POD_UID)
      env:
        - name: SETPOINT_AGENT
          value: /setpoint/agent/ld.so --library-path /setpoint/agent/lib /setpoint/agent/bin/node /setpoint/agent/main.mjs
        - name: POD_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.uid
        - name: PGHOST
          value: /run/postgresql
        - name: PGUSER
          value: postgres
      image: docker.io/library/postgres:18.6
      imagePullPolicy: IfNotPresent
      livenessProbe:
        failureThreshold: 12
        httpGet:
          path: /live
          port: 8008
        periodSeconds: 10
        timeoutSeconds: 3
      name: postgres
      ports:
        - containerPort: 5432
          name: postgres
        - containerPort: 8008
          name: probes
      readinessProbe:
        failureThreshold: 5
        httpGet:
          path: /ready
          port: 8008
        periodSeconds: 1
        timeoutSeconds: 3
      resources:
        requests:
          cpu: 100m
          memory: 512Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
            - ALL
        readOnlyRootFilesystem: true
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - mountPath: /setpoint/agent
          name: helper-agent
          readOnly: true
        - mountPath: /run/postgresql
          name: run
        - mountPath: /dev/shm
          name: shm
        - mountPath: /tmp
          name: tmp
        - mountPath: /var/lib/pgdata
          name: data
  enableServiceLinks: false
  hostname: basic-pg-0
  initContainers:
    - command:
        - node
        - /opt/setpoint/copy-helper.mjs
        - agent
        - /setpoint/agent
      image: operator:1
      imagePullPolicy: IfNotPresent
      name: helper-agent-r1
      resources:
        limits:
          memory: 256Mi
        requests:
          cpu: 10m
          memory: 64Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
            - ALL
        readOnlyRootFilesystem: true
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - mountPath: /setpoint/agent
          name: helper-agent
  securityContext:
    fsGroup: 999
    fsGroupChangePolicy: OnRootMismatch
    runAsGroup: 999
    runAsNonRoot: true
    runAsUser: 999
    seccompProfile:
      type: RuntimeDefault
  serviceAccountName: basic-pg-agent
  subdomain: basic-pg-peers
  terminationGracePeriodSeconds: 120
  volumes:
    - emptyDir: {}
      name: helper-agent
    - emptyDir:
        medium: Memory
      name: run
    - emptyDir:
        medium: Memory
      name: shm
    - emptyDir: {}
      name: tmp
    - name: data
      persistentVolumeClaim:
        claimName: basic-pg-0
apiVersion: v1
kind: Pod
---
metadata:
  name: basic-pg-peers
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: postgres.setpoint.dev/v1
      kind: PostgresCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  clusterIP: None
  ports:
    - name: postgres
      port: 5432
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/component: instance
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
---
metadata:
  name: basic-ro
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: postgres.setpoint.dev/v1
      kind: PostgresCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  ports:
    - name: postgres
      port: 5432
  selector:
    app.kubernetes.io/component: instance
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    postgres.setpoint.dev/role: replica
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
---
metadata:
  name: basic-rw
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: postgres-operator
  annotations:
    setpoint.dev/parent: postgres-operator/postgrescluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: postgres.setpoint.dev/v1
      kind: PostgresCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  ports:
    - name: postgres
      port: 5432
  selector:
    app.kubernetes.io/component: instance
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: postgres
    postgres.setpoint.dev/role: primary
    setpoint.dev/parent-kind: PostgresCluster.postgres.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
