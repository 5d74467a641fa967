waivers:
  - rule: escalate-pods
    reason: It keeps a Deployment and Jobs beside each App, in any namespace. --watch-namespace confines it.
