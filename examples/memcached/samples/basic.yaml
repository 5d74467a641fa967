apiVersion: example.com/v1
kind: Memcached
metadata:
  name: basic
spec:
  size: 2
  memoryMegabytes: 128
