# An enforcing guard on a volume, in a namespace whose name YAML would read as a number.
image:
  repository: contoso.azurecr.io/azure-search-exporter
workloadIdentity:
  clientId: 11111111-1111-1111-1111-111111111111
config:
  services:
    - endpoint: https://contoso.search.windows.net
  policies:
    - { indexers: ["trial-*"], priority: low }
  guard:
    mode: enforce
persistence:
  enabled: true
  storageClass: managed-csi
podDisruptionBudget:
  enabled: true
namespaceOverride: "1234"
monitor:
  namespace: monitoring
prometheusRule:
  namespace: monitoring
