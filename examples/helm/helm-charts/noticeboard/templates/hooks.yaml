# An image that cannot serve is turned down before anything changes.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-image
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: {{ .Values.image | toJson }}
          command: [which, httpd]
          securityContext: {{- include "noticeboard.security" . | nindent 12 }}
---
# The release is deployed only once its page opens with its password.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-page
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 120
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: {{ .Values.image | toJson }}
          command: [sh, -c, 'until timeout 2 wget -q -O /dev/null "http://reader:$PASSWORD@$HOST/"; do sleep 0.5; done']
          env:
            - { name: HOST, value: {{ .Release.Name | quote }} }
            - name: PASSWORD
              valueFrom: { secretKeyRef: { name: {{ .Release.Name | quote }}, key: password } }
          securityContext: {{- include "noticeboard.security" . | nindent 12 }}
