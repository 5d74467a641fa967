apiVersion: etcd.setpoint.dev/v1
kind: EtcdCluster
metadata:
  name: basic
spec:
  replicas: 3
  version: 3.5.16
  storage: { size: 8Gi }
