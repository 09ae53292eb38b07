# Azure Managed Prometheus, with the node's managed identity behind a NetworkPolicy.
image:
  repository: contoso.azurecr.io/azure-search-exporter
config:
  credential: managed_identity
  client_id: 11111111-1111-1111-1111-111111111111
  services:
    - endpoint: https://contoso.search.windows.net
monitor:
  apiGroup: azmonitoring.coreos.com
prometheusRule:
  enabled: false
dashboards:
  enabled: false
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
