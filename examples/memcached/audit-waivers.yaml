waivers:
  - rule: escalate-pods
    reason: It keeps a Deployment beside each Memcached, in any namespace. --watch-namespace confines it.
