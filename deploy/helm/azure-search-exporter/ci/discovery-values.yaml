# Workload identity and discovery, under kube-prometheus-stack.
image:
  repository: contoso.azurecr.io/azure-search-exporter
workloadIdentity:
  clientId: 11111111-1111-1111-1111-111111111111
config:
  discovery:
    subscriptions: [00000000-0000-0000-0000-000000000000]
commonLabels:
  release: kube-prometheus-stack
