apiVersion: postgres.setpoint.dev/v1
kind: PostgresCluster
metadata:
  name: basic
spec:
  replicas: 3
  version: "18.6"
  storage: { size: 10Gi }
