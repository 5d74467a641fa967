{{- $password := randAlphaNum 24 }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name | quote }}
stringData:
  password: {{ $password | quote }}
  httpd.conf: |
    /:reader:{{ $password }}
