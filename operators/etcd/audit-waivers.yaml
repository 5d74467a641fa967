waivers:
  - rule: secrets-cluster-wide
    reason: It keeps each cluster's certificates in Secrets beside it. Install with --watch-namespace to confine it.
  - rule: escalate-tokens
    reason: That follows from making and reading those Secrets. It never makes one of a ServiceAccount's type.
  - rule: escalate-pods
    reason: Members and backups are Pods in their cluster's namespace. They are restricted, and get no API token.
