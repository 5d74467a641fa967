waivers:
  - rule: secrets-cluster-wide
    reason: The record of each FileServer's plans is a Secret beside it, in any namespace. --watch-namespace confines it.
  - rule: escalate-tokens
    reason: It writes that record, and RBAC cannot tell one type of Secret from another. --watch-namespace confines it.
  - rule: escalate-pods
    reason: It keeps a Deployment and Jobs beside each FileServer, in any namespace. --watch-namespace confines it.
