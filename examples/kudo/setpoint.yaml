kudo:
  group: example.com
  kind: FileServer
