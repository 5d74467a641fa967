waivers:
  - rule: secrets-cluster-wide
    reason: It reads the keys that each Bucket names, in any namespace. --watch-namespace confines it.
  - rule: escalate-tokens
    reason: It writes a Secret beside each Bucket, and RBAC cannot limit a Secret's type.
