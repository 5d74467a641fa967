waivers:
  - rule: escalate-pods
    reason: It keeps a Deployment beside each Website, in any namespace. --watch-namespace confines it.
