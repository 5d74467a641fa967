apiVersion: v1
kind: Service
metadata:
  name: {{ .Name | quote }}
spec:
  selector:
    fileserver: {{ .Name | quote }}
  ports:
    - port: 80
