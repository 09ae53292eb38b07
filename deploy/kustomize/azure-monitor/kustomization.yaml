# Hands the sidecar's PodMonitor to Azure Managed Prometheus. List it after ../sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: PodMonitor
      name: azure-search-exporter-sidecar
    patch: |
      - { op: replace, path: /apiVersion, value: azmonitoring.coreos.com/v1 }
      - { op: add, path: /spec/labelLimit, value: 63 }
      - { op: add, path: /spec/labelNameLengthLimit, value: 511 }
      - { op: add, path: /spec/labelValueLengthLimit, value: 1023 }
