apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Name }}-config
data:
  default.conf: |
    server {
      listen 80;
      root /files;
      autoindex on;
      autoindex_format {{ .Params.LISTING }};
    }
