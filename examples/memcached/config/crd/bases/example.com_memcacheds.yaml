apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memcacheds.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Memcached, plural: memcacheds }
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Size, type: integer, jsonPath: .spec.size }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata:
              type: object
              properties:
                # The Service has the same name.
                name: { type: string, maxLength: 63, pattern: "^[a-z][-a-z0-9]*$" }
            spec:
              type: object
              default: {}
              properties:
                size: { type: integer, minimum: 0, maximum: 9, default: 1 }
                memoryMegabytes: { type: integer, minimum: 64, maximum: 65536, default: 64 }
