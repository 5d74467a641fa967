apiVersion: verify.example.com/v1
kind: Page
metadata:
  name: basic
spec:
  text: one
