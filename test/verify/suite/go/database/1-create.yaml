apiVersion: verify.example.com/v1
kind: Database
metadata:
  name: basic
spec:
  text: one
