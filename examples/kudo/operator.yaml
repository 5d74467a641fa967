# A KUDO package: nginx serves files from a volume, which plans back up and restore.
apiVersion: kudo.dev/v1beta1
name: fileserver
description: Serves the files of a volume
operatorVersion: 1.0.0
appVersion: "1.29"
tasks:
  - { name: volumes, kind: Apply, spec: { resources: [volumes.yaml] } }
  - { name: seed, kind: Apply, spec: { resources: [seed.yaml] } }
  - { name: config, kind: Apply, spec: { resources: [config.yaml] } }
  - { name: start, kind: Apply, spec: { resources: [server.yaml] } }
  - { name: stop, kind: Delete, spec: { resources: [server.yaml] } }
  - { name: expose, kind: Toggle, spec: { parameter: EXPOSE, resources: [service.yaml] } }
  - { name: backup, kind: Apply, spec: { resources: [backup.yaml] } }
  - { name: restore, kind: Apply, spec: { resources: [restore.yaml] } }
plans:
  deploy:
    strategy: serial
    phases:
      - name: prepare
        strategy: serial
        steps:
          - { name: volumes, tasks: [volumes] }
          - { name: seed, tasks: [seed] }
      - name: serve
        strategy: parallel
        steps:
          - { name: server, tasks: [config, start] }
          - { name: service, tasks: [expose] }
  update:
    strategy: serial
    phases:
      - name: serve
        strategy: parallel
        steps:
          - { name: server, tasks: [config, start] }
          - { name: service, tasks: [expose] }
  backup:
    strategy: serial
    phases:
      - name: backup
        strategy: serial
        steps:
          - { name: archive, tasks: [backup] }
  restore:
    strategy: serial
    phases:
      - name: restore
        strategy: serial
        steps:
          - { name: stop, tasks: [stop] }
          - { name: unpack, tasks: [restore] }
          - { name: start, tasks: [start] }
