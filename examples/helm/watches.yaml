- group: example.com
  version: v1alpha1
  kind: Noticeboard
  chart: helm-charts/noticeboard
