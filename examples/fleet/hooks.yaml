apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: fleets
spec:
  generateSelector: true
  parentResource:
    apiVersion: example.com/v1
    resource: fleets
    revisionHistory:
      fieldPaths: [spec.image]
  childResources:
    - apiVersion: v1
      resource: configmaps
      updateStrategy:
        method: InPlace
    - apiVersion: v1
      resource: pods
      updateStrategy:
        method: RollingRecreate
        statusChecks:
          conditions:
            - { type: Ready, status: "True" }
  hooks:
    customize:
      webhook: { url: "http://localhost:8000/customize" }
    sync:
      webhook: { url: "http://localhost:8000/sync" }
    finalize:
      webhook: { url: "http://localhost:8000/finalize" }
