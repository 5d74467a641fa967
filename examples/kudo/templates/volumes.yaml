{{- range list "files" "backups" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $.Name }}-{{ . }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ $.Params.STORAGE }}
{{- end }}
