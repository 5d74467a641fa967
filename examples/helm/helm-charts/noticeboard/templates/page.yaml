apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
data:
  index.html: {{ .Values.notice | html | toJson }}
