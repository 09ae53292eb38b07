apiVersion: 1
providers:
  - name: azure-search-exporter
    type: file
    folder: Azure AI Search
    options:
      path: /etc/grafana/dashboards
