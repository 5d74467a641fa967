waivers:
  - rule: secrets-cluster-wide
    reason: It keeps each cluster's certificates and passwords in Secrets beside it. Install with --watch-namespace to confine it.
  - rule: escalate-tokens
    reason: That follows from making and reading those Secrets. It never makes one of a ServiceAccount's type.
  - rule: escalate-pods
    reason: Instances and tasks are restricted Pods in their cluster's namespace, whose account can read only that cluster's orders.
