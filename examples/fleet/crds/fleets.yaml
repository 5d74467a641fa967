apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Fleet, plural: fleets }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Members, type: integer, jsonPath: .status.readyMembers }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          type: object
          description: Numbered Pods that are updated, and stopped, one at a time.
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                name: { type: string, maxLength: 240 }
            spec:
              type: object
              required: [image]
              properties:
                image: { type: string, minLength: 1, description: What each member runs }
                members: { type: integer, minimum: 0, maximum: 100, default: 1, description: How many Pods }
                settings: { type: string, minLength: 1, description: A ConfigMap whose files the members get }
            status:
              type: object
              properties:
                readyMembers: { type: integer, description: How many Pods are ready }
