apiVersion: v2
name: azure-search-exporter
description: Prometheus exporter that forecasts Azure AI Search's daily indexer runtime quota
type: application
version: 0.2.0
appVersion: "0.2.0"
keywords: [prometheus, exporter, azure, search, quota]
