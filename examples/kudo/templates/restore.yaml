apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Name }}-restore
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: restore
          image: busybox:1.37
          command:
            - sh
            - -ec
            - |
              tar -tf "$ARCHIVE" > /dev/null
              find /files -mindepth 1 -maxdepth 1 -exec rm -rf {} +
              tar -xf "$ARCHIVE" -C /files
          # A variable, so that the shell never reads the value as code.
          env:
            - name: ARCHIVE
              value: {{ printf "/backups/%s.tar" (replace "/" "-" .Params.ARCHIVE) | quote }}
          volumeMounts:
            - { name: files, mountPath: /files }
            - { name: backups, mountPath: /backups }
      volumes:
        - name: files
          persistentVolumeClaim:
            claimName: {{ .Name }}-files
        - name: backups
          persistentVolumeClaim:
            claimName: {{ .Name }}-backups
