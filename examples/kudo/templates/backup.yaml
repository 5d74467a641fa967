apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Name }}-backup
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: backup
          image: busybox:1.37
          command:
            - sh
            - -ec
            - |
              tar -cf "$ARCHIVE.part" -C /files .
              mv "$ARCHIVE.part" "$ARCHIVE"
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
