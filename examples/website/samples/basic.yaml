apiVersion: v1
kind: ConfigMap
metadata:
  name: basic-settings
data:
  GREETING: hello
---
apiVersion: example.com/v1
kind: Website
metadata:
  name: basic
spec:
  image: nginx:1.29
  replicas: 2
  settings: basic-settings
