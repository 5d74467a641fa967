apiVersion: example.com/v1
kind: FileServer
metadata:
  name: basic
spec:
  parameters:
    LISTING: json
