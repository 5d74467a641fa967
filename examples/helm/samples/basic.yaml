apiVersion: example.com/v1alpha1
kind: Noticeboard
metadata:
  name: basic
spec:
  notice: The kitchen is closed on Friday.
  replicas: 2
