{{- define "noticeboard.labels" -}}
app.kubernetes.io/name: noticeboard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "noticeboard.security" -}}
runAsNonRoot: true
runAsUser: 65534
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
seccompProfile: { type: RuntimeDefault }
{{- end }}
