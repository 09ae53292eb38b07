image:
  repository: contoso.azurecr.io/azure-search-exporter
demo: true
