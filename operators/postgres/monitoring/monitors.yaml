# Apply in the operator's namespace, with alerts.yaml. The operator has every cluster's figures.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: postgres-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: postgres-operator
  podMetricsEndpoints:
    - port: metrics
