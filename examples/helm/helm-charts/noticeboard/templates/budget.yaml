{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name | quote }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "noticeboard.labels" . | nindent 6 }}
{{- end }}
