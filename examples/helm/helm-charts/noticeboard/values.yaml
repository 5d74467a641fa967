notice: Nothing to report.
replicas: 1
image: busybox:1.37
