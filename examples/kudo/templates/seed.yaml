apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Name }}-seed
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: seed
          image: busybox:1.37
          command:
            - sh
            - -ec
            - |
              test -e /files/hello.txt || echo hello > /files/hello.txt
          volumeMounts:
            - { name: files, mountPath: /files }
      volumes:
        - name: files
          persistentVolumeClaim:
            claimName: {{ .Name }}-files
