apiVersion: v1
kind: ConfigMap
metadata:
  name: shared
data:
  greeting: hello
---
apiVersion: example.com/v1
kind: Fleet
metadata:
  name: basic
spec:
  image: nginx:1.27
  members: 2
  settings: shared
