waivers:
  - rule: escalate-impersonate
    reason: It applies each GitSync as the ServiceAccount that it names, in the GitSync's own namespace. --watch-namespace confines it.
  - rule: secrets-cluster-wide
    reason: It keeps each GitSync's revisions in Secrets beside it, in any namespace. --watch-namespace confines it.
  - rule: escalate-tokens
    reason: It writes those Secrets, and RBAC cannot limit a Secret's type.
