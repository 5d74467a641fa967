waivers:
  - rule: secrets-cluster-wide
    reason: Helm keeps each release in Secrets beside its Noticeboard, in any namespace. --watch-namespace confines it.
  - rule: escalate-tokens
    reason: It creates those Secrets, and the page's password, in any namespace. --watch-namespace confines it.
  - rule: escalate-pods
    reason: The chart has a Deployment, and Jobs as hooks, in any namespace. --watch-namespace confines it.
