apiVersion: kubeops.net/v1
kind: KubeOpsApp
metadata:
  name: basic
spec:
  name: Shop
  image: nginx:1.29
  port: 80
  size: 2
  resources:
    requests:
      cpu: 100m
      memory: 64Mi
  migration:
    command: [sh, -c, echo the schema is up to date]
