# Apply in each namespace that has EtcdClusters; the second belongs in the operator's.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: etcd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd
      app.kubernetes.io/component: member
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - { sourceLabels: [__meta_kubernetes_namespace], targetLabel: cluster_namespace }
        - {
            sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance],
            targetLabel: cluster_name,
          }
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: etcd-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-operator
  podMetricsEndpoints:
    - port: metrics
