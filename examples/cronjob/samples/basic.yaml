apiVersion: example.com/v1
kind: CronJob
metadata:
  name: basic
spec:
  schedule: "*/1 * * * *"
  timeZone: Europe/Lisbon
  concurrencyPolicy: Replace
  startingDeadlineSeconds: 30
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: hello
              image: busybox:1.37
              command: [date]
