apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.verify.example.com
spec:
  group: verify.example.com
  scope: Namespaced
  names: { kind: Database, plural: databases }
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
  name: databases
rules:
  - apiGroups: [verify.example.com]
    resources: [databases, databases/status]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims]
    verbs: [get, list, watch, create, update, patch, delete]
