apiVersion: verify.example.com/v1
kind: Queue
metadata:
  name: basic
spec:
  members: 3
  banner: Welcome
