waivers:
  - rule: escalate-pods
    reason: It makes Jobs beside each CronJob, in any namespace. --watch-namespace confines it.
