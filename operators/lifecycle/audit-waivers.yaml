waivers:
  - rule: escalate-impersonate
    reason: It installs as each Installation's ServiceAccount, and admits only a spec whose writer may impersonate that account too.
  - rule: cross-namespace-reference
    containing: spec.watchNamespaces
    reason: The roles in those namespaces are made as the Installation's account, which must hold the same rights there.
