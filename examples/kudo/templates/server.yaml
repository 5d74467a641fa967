apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Name | quote }}
spec:
  strategy:
    type: Recreate
  selector:
    matchLabels:
      fileserver: {{ .Name | quote }}
  template:
    metadata:
      labels:
        fileserver: {{ .Name | quote }}
    spec:
      containers:
        - name: nginx
          image: nginx:{{ .AppVersion }}
          readinessProbe:
            httpGet: { path: /, port: 80 }
            periodSeconds: 1
          volumeMounts:
            - { name: files, mountPath: /files }
            - { name: config, mountPath: /etc/nginx/conf.d }
      volumes:
        - name: files
          persistentVolumeClaim:
            claimName: {{ .Name }}-files
        - name: config
          configMap:
            name: {{ .Name }}-config
