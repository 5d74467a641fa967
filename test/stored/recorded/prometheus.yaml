metadata:
  name: basic
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: prometheus
    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: prometheus-operator
  annotations:
    setpoint.dev/parent: prometheus-operator/prometheus/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: prometheus.setpoint.dev/v1
      kind: Prometheus
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  ports:
    - name: web
      port: 9090
  selector:
    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
  sessionAffinity: ClientIP
apiVersion: v1
kind: Service
---
metadata:
  name: basic-prometheus-peers
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/component: peers
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: prometheus
    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: prometheus-operator
  annotations:
    setpoint.dev/parent: prometheus-operator/prometheus/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: prometheus.setpoint.dev/v1
      kind: Prometheus
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  clusterIP: None
  ports:
    - name: web
      port: 9090
  publishNotReadyAddresses: true
  selector:
    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
---
metadata:
  name: basic-prometheus
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: prometheus
    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: prometheus-operator
  annotations:
    setpoint.dev/parent: prometheus-operator/prometheus/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: prometheus.setpoint.dev/v1
      kind: Prometheus
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  podManagementPolicy: Parallel
  replicas: 1
  selector:
    matchLabels:
      prometheus.setpoint.dev/shard: "0"
      setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
      setpoint.dev/parent-name: basic
      setpoint.dev/parent-namespace: NAMESPACE
  serviceName: basic-prometheus-peers
  template:
    metadata:
      annotations:
        prometheus.setpoint.dev/version: 2.53.3
      labels:
        app.kubernetes.io/instance: basic
        app.kubernetes.io/name: prometheus
        prometheus.setpoint.dev/shard: "0"
        setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
        setpoint.dev/parent-name: basic
        setpoint.dev/parent-namespace: NAMESPACE
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    prometheus.setpoint.dev/shard: "0"
                    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
                    setpoint.dev/parent-name: basic
                    setpoint.dev/parent-namespace: NAMESPACE
                topologyKey: kubernetes.io/hostname
              weight: 100
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    prometheus.setpoint.dev/shard: "0"
                    setpoint.dev/parent-kind: Prometheus.prometheus.setpoint.dev
                    setpoint.dev/parent-name: basic
                    setpoint.dev/parent-namespace: NAMESPACE
                topologyKey: topology.kubernetes.io/zone
              weight: 50
      automountServiceAccountToken: true
      containers:
        - args:
            - --config.file=/etc/prometheus/live/current/prometheus.yaml
            - --storage.tsdb.path=/data
            - --storage.tsdb.retention.time=15d
            - --web.listen-address=:9090
            - --web.route-prefix=/
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          image: quay.io/prometheus/prometheus:v2.53.3
          imagePullPolicy: IfNotPresent
          livenessProbe:
            failureThreshold: 12
            httpGet:
              path: /-/healthy
              port: web
            periodSeconds: 10
            timeoutSeconds: 5
          name: prometheus
          ports:
            - containerPort: 9090
              name: web
          readinessProbe:
            failureThreshold: 5
            httpGet:
              path: /-/ready
              port: web
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/prometheus/live
              name: live
              readOnly: true
            - mountPath: /data
              name: data
        - command:
            - /setpoint/config/ld.so
            - --library-path
            - /setpoint/config/lib
            - /setpoint/config/bin/node
            - --enable-source-maps
            - /setpoint/config/main.mjs
            - follow
            - prometheus
            - basic-prometheus
            - "0"
            - $(POD_NAME)
            - $(POD_UID)
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          image: quay.io/prometheus/prometheus:v2.53.3
          imagePullPolicy: IfNotPresent
          name: reloader
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /setpoint/config
              name: helper-config
              readOnly: true
            - mountPath: /etc/prometheus/live
              name: live
            - mountPath: /data
              name: data
              readOnly: true
      enableServiceLinks: false
      initContainers:
        - command:
            - node
            - /opt/setpoint/copy-helper.mjs
            - config
            - /setpoint/config
          image: operator:1
          imagePullPolicy: IfNotPresent
          name: helper-config-r1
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
            - mountPath: /setpoint/config
              name: helper-config
        - command:
            - /setpoint/config/ld.so
            - --library-path
            - /setpoint/config/lib
            - /setpoint/config/bin/node
            - --enable-source-maps
            - /setpoint/config/main.mjs
            - prepare
            - prometheus
            - basic-prometheus
            - "0"
            - $(POD_NAME)
            - $(POD_UID)
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          image: quay.io/prometheus/prometheus:v2.53.3
          imagePullPolicy: IfNotPresent
          name: prepare
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /setpoint/config
              name: helper-config
              readOnly: true
            - mountPath: /etc/prometheus/live
              name: live
            - mountPath: /data
              name: data
              readOnly: true
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: basic-prometheus
      shareProcessNamespace: true
      terminationGracePeriodSeconds: 600
      volumes:
        - emptyDir: {}
          name: helper-config
        - emptyDir:
            medium: Memory
          name: live
  updateStrategy:
    type: OnDelete
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        annotations:
          prometheus.setpoint.dev/storage: /10Gi
        labels:
          app.kubernetes.io/instance: basic
          app.kubernetes.io/name: prometheus
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 10Gi
apiVersion: apps/v1
kind: StatefulSet
