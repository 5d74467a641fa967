waivers:
  - rule: secrets-cluster-wide
    reason: Monitors name Secrets beside them, and each server's configuration is kept in Secrets. Install with --watch-namespace to confine it.
  - rule: escalate-tokens
    reason: Each Prometheus scrapes kubelets with a token that can do nothing else, and RBAC lets the operator grant only what it holds.
  - rule: escalate-pods
    reason: The servers are StatefulSets in their resource's namespace, under the restricted Pod Security Standard.
  - rule: cross-namespace-reference
    containing: Each Prometheus
    reason: One Prometheus serves many namespaces, so creating one is an administrator's right.
