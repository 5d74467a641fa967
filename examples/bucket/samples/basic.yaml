apiVersion: v1
kind: Secret
metadata:
  name: s3-credentials
stringData:
  AWS_ACCESS_KEY_ID: example-access-key
  AWS_SECRET_ACCESS_KEY: example-secret-key
---
apiVersion: example.com/v1
kind: Bucket
metadata:
  name: basic
spec:
  prefix: photos
  credentials: s3-credentials
  versioning: true
