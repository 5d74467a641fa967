apiVersion: prometheus.setpoint.dev/v1
kind: Alertmanager
metadata:
  name: alerts
spec:
  route:
    receiver: team
    group_by: [namespace, alertname]
    routes:
      - matchers: ['severity="info"']
        receiver: nobody
  receivers:
    - name: team
      webhook_configs:
        - url: http://alert-sink:8080/alerts
    - name: nobody
