# These prices are examples.
apiVersion: metering.setpoint.dev/v1
kind: RateCard
metadata:
  name: default
spec:
  currency: USD
  cpuCoreHour: "0.032"
  memoryGiBHour: "0.0043"
  storageGiBHour: "0.00011"
