waivers:
  - rule: escalate-pods
    reason: It keeps Pods beside each Fleet, in any namespace. --watch-namespace confines it.
