apiVersion: metering.setpoint.dev/v1
kind: Report
metadata:
  name: monthly
spec:
  by: [resource]
  schedule: "0 0 1 * *"
  timeZone: Europe/Lisbon
