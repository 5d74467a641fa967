apiVersion: v1
kind: Namespace
metadata:
  name: basic
  labels:
    example.com/tenant: acme
  annotations:
    example.com/registries: ghcr.io/acme
