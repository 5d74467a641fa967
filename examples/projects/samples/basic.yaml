apiVersion: example.com/v1
kind: ProjectList
metadata:
  name: basic
spec:
  projects:
    - name: Storefront
      description: Rebuild the shop's front page
      status: completed
      startDate: 2026-01-12
      endDate: 2026-04-30
    - name: Search
      description: Find products by their description
      status: active
      startDate: 2026-05-04
    - name: Returns
      status: pending
