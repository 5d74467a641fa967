apiVersion: kudo.dev/v1beta1
parameters:
  - name: LISTING
    description: How a folder's files are listed
    enum: [html, json, xml]
    default: html
  - name: EXPOSE
    description: Whether there is a Service
    type: boolean
    default: true
  - name: STORAGE
    description: The size of each volume
    enum: [1Gi, 10Gi, 100Gi]
    default: 1Gi
    immutable: true
  - name: ARCHIVE
    description: The name of the backup that the backup plan writes and the restore plan reads
    default: latest
