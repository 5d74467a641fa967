# Apply it in a namespace that only administrators can write to, such as the operator's.
apiVersion: metering.setpoint.dev/v1
kind: Meter
metadata:
  name: basic
spec:
  storage: { size: 10Gi }
