apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "noticeboard.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "noticeboard.labels" . | nindent 8 }}
      annotations:
        checksum/page: {{ .Values.notice | sha256sum | quote }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: httpd
          image: {{ .Values.image | toJson }}
          command: [httpd, -f, -p, "8080", -h, /page, -c, /secret/httpd.conf]
          securityContext: {{- include "noticeboard.security" . | nindent 12 }}
          volumeMounts:
            - { name: page, mountPath: /page }
            - { name: secret, mountPath: /secret }
      volumes:
        - { name: page, configMap: { name: {{ .Release.Name | quote }} } }
        - { name: secret, secret: { secretName: {{ .Release.Name | quote }} } }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
spec:
  selector: {{- include "noticeboard.labels" . | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: 8080 }
