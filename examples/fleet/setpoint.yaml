name: fleet-operator
# What the customize hook may ask for.
reads: [ConfigMap]
hooks:
  command: [node, hook.mjs]
