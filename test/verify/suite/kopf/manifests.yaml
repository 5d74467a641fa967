apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pages.verify.example.com
spec:
  group: verify.example.com
  scope: Namespaced
  names: { kind: Page, plural: pages }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [text]
              properties:
                text: { type: string, pattern: "^[a-z0-9]+$" }
            status:
              type: object
              properties:
                text: { type: string }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pages
rules:
  - apiGroups: [verify.example.com]
    resources: [pages, pages/status]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pages
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pages }
subjects:
  - { kind: ServiceAccount, name: pages, namespace: pages-system }
