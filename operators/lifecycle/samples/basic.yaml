apiVersion: lifecycle.setpoint.dev/v1
kind: Catalog
metadata:
  name: basic
spec:
  source:
    image: registry.example.com/team/catalog:v1
---
# "setpoint install <bundle> --managed --dry-run" prints this with its account and that account's roles.
apiVersion: lifecycle.setpoint.dev/v1
kind: Installation
metadata:
  name: basic
spec:
  package: etcd-operator
  catalog: basic
  serviceAccountName: setpoint-installer.etcd-operator
