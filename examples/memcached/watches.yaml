- group: example.com
  version: v1
  kind: Memcached
  role: memcached
