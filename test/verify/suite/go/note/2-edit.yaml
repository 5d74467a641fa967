apiVersion: verify.example.com/v1
kind: Note
metadata:
  name: basic
spec:
  text: two
