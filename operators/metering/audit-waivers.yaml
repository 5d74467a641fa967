waivers:
  - rule: secrets-cluster-wide
    reason: It keeps the key that signs callers' tickets in a Secret beside the Meter, which may be in any namespace.
  - rule: escalate-tokens
    reason: The meter calls kubelets with a token of an account that may read only their statistics, and the operator must hold that right to grant it.
  - rule: escalate-pods
    reason: The meter is one restricted Pod in its Meter's namespace.
