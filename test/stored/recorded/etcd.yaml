data:
  ledger.json: |-
    {
     "format": 1,
     "lineage": "LINEAGE",
     "namespace": "NAMESPACE",
     "next": 0,
     "members": [],
     "formed": false,
     "defaultQuota": 2147483648
    }
metadata:
  name: basic-ledger
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: etcd
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: etcd-operator
  annotations:
    setpoint.dev/parent: etcd-operator/etcdcluster/UID/NAMESPACE/basic
    setpoint.dev/intent: retained
  resourceVersion: "1"
apiVersion: v1
kind: ConfigMap
---
metadata:
  name: basic-0
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/component: member
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: etcd
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: etcd-operator
  annotations:
    setpoint.dev/parent: etcd-operator/etcdcluster/UID/NAMESPACE/basic
    setpoint.dev/intent: retained
  resourceVersion: "1"
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 8Gi
apiVersion: v1
kind: PersistentVolumeClaim
---
metadata:
  name: basic-0
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/component: member
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: etcd
    etcd.setpoint.dev/role: pending
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: etcd-operator
  annotations:
    etcd.setpoint.dev/launch: "{\"mode\":\"bootstrap\",\"settings\":{\"version\":\"3.5.16\",\"image\":\"gcr.io/etcd-development/etcd:v3.5.16\",\"options\":{},\"quota\":2147483648,\"history\":\"1h\",\"resources\":{\"requests\":{\"cpu\":\"50m\",\"memory\":\"128Mi\"}},\"pod\":{},\"trust\":{\"client\":\"AUTHORITY\",\"peer\":\"AUTHORITY\"}}}"
    setpoint.dev/parent: etcd-operator/etcdcluster/UID/NAMESPACE/basic
    setpoint.dev/intent: created
  ownerReferences:
    - apiVersion: etcd.setpoint.dev/v1
      kind: EtcdCluster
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
                app.kubernetes.io/component: member
                app.kubernetes.io/instance: basic
                app.kubernetes.io/name: etcd
            topologyKey: kubernetes.io/hostname
          weight: 100
        - podAffinityTerm:
            labelSelector:
              matchLabels:
                app.kubernetes.io/component: member
                app.kubernetes.io/instance: basic
                app.kubernetes.io/name: etcd
            topologyKey: topology.kubernetes.io/zone
          weight: 50
  automountServiceAccountToken: false
  containers:
    - args:
        - --name=basic-0
        - --data-dir=/var/lib/etcd/data
        - --listen-client-urls=https://0.0.0.0:2379
        - --listen-peer-urls=https://0.0.0.0:2380
        - --listen-metrics-urls=http://0.0.0.0:2381
        - --advertise-client-urls=https://basic-0.basic-peers.NAMESPACE.svc:2379
        - --initial-advertise-peer-urls=https://basic-0.basic-peers.NAMESPACE.svc:2380
        - --initial-cluster=basic-0=https://basic-0.basic-peers.NAMESPACE.svc:2380
        - --initial-cluster-state=new
        - --initial-cluster-token=LINEAGE
        - --cert-file=/etc/etcd/server/tls.crt
        - --key-file=/etc/etcd/server/tls.key
        - --trusted-ca-file=/etc/etcd/server/ca.crt
        - --client-cert-auth=true
        - --peer-cert-file=/etc/etcd/peer/tls.crt
        - --peer-key-file=/etc/etcd/peer/tls.key
        - --peer-trusted-ca-file=/etc/etcd/peer/ca.crt
        - --peer-client-cert-auth=true
        - --experimental-peer-skip-client-san-verification=true
        - --pre-vote=true
        - --quota-backend-bytes=2147483648
        - --auto-compaction-mode=periodic
        - --auto-compaction-retention=1h
        - --logger=zap
      command:
        - etcd
      env:
        - name: ETCDCTL_API
          value: "3"
        - name: ETCDCTL_ENDPOINTS
          value: https://127.0.0.1:2379
        - name: ETCDCTL_CACERT
          value: /etc/etcd/client/ca.crt
        - name: ETCDCTL_CERT
          value: /etc/etcd/client/tls.crt
        - name: ETCDCTL_KEY
          value: /etc/etcd/client/tls.key
      image: gcr.io/etcd-development/etcd:v3.5.16
      imagePullPolicy: IfNotPresent
      livenessProbe:
        failureThreshold: 40
        httpGet:
          path: /livez
          port: 2381
        periodSeconds: 15
        timeoutSeconds: 10
      name: etcd
      ports:
        - containerPort: 2379
          name: client
        - containerPort: 2380
          name: peer
        - containerPort: 2381
          name: metrics
      readinessProbe:
        failureThreshold: 2
        httpGet:
          path: /readyz
          port: 2381
        periodSeconds: 3
        timeoutSeconds: 3
      resources:
        requests:
          cpu: 50m
          memory: 128Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
            - ALL
        readOnlyRootFilesystem: true
      startupProbe:
        failureThreshold: 1800
        httpGet:
          path: /livez
          port: 2381
        periodSeconds: 1
        timeoutSeconds: 2
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - mountPath: /var/lib/etcd
          name: data
        - mountPath: /etc/etcd/server
          name: server
          readOnly: true
        - mountPath: /etc/etcd/peer
          name: peer
          readOnly: true
        - mountPath: /etc/etcd/client
          name: client
          readOnly: true
  enableServiceLinks: false
  hostname: basic-0
  securityContext:
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    runAsGroup: 65532
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile:
      type: RuntimeDefault
  subdomain: basic-peers
  volumes:
    - name: data
      persistentVolumeClaim:
        claimName: basic-0
    - name: server
      secret:
        secretName: basic-server
    - name: peer
      secret:
        secretName: basic-peer
    - name: client
      secret:
        secretName: basic-client
apiVersion: v1
kind: Pod
---
metadata:
  name: basic-client
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: etcd
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: etcd-operator
  annotations:
    setpoint.dev/parent: etcd-operator/etcdcluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: etcd.setpoint.dev/v1
      kind: EtcdCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  ports:
    - name: client
      port: 2379
  selector:
    etcd.setpoint.dev/role: voter
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
---
metadata:
  name: basic-peers
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/instance: basic
    app.kubernetes.io/name: etcd
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
    setpoint.dev/operator: etcd-operator
  annotations:
    setpoint.dev/parent: etcd-operator/etcdcluster/UID/NAMESPACE/basic
  ownerReferences:
    - apiVersion: etcd.setpoint.dev/v1
      kind: EtcdCluster
      name: basic
      uid: UID
      controller: true
      blockOwnerDeletion: true
spec:
  clusterIP: None
  ports:
    - name: client
      port: 2379
    - name: peer
      port: 2380
    - name: metrics
      port: 2381
  publishNotReadyAddresses: true
  selector:
    setpoint.dev/parent-kind: EtcdCluster.etcd.setpoint.dev
    setpoint.dev/parent-name: basic
    setpoint.dev/parent-namespace: NAMESPACE
apiVersion: v1
kind: Service
