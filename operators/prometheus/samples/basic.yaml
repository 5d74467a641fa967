apiVersion: prometheus.setpoint.dev/v1
kind: Prometheus
metadata:
  name: basic
spec:
  # Every monitor and rule in this namespace.
  serviceMonitorSelector: {}
  podMonitorSelector: {}
  ruleSelector: {}
