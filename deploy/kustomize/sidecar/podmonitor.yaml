apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: azure-search-exporter-sidecar
spec:
  selector:
    matchLabels:
      azure-search-exporter/sidecar: "true"
  podMetricsEndpoints:
    - port: search-metrics
      interval: 60s
      relabelings:
        - targetLabel: job
          replacement: azure-search-exporter
