# Adds the exporter to each Deployment labelled azure-search-exporter/sidecar=true. Your kustomization names the image
# and generates the ConfigMap azure-search-exporter, as in ../example.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - podmonitor.yaml
configMapGenerator:
  - name: azure-search-exporter-defaults
    literals:
      # Every pod has a sidecar, so it reads the indexers only of a service that has at most 100.
      - AZURE_SEARCH_EXPORTER__DETAIL=auto
patches:
  - path: deployment-patch.yaml
    target:
      kind: Deployment
      labelSelector: azure-search-exporter/sidecar=true
