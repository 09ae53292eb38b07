apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - app.yaml
  - cronjob.yaml
components:
  - ../sidecar
  # - ../azure-monitor
images:
  - name: azure-search-exporter
    newName: contoso.azurecr.io/azure-search-exporter
    newTag: 0.2.0
# Generated, so that new settings arrive by a rollout: bad ones stall it while the old pods keep serving.
configMapGenerator:
  - name: azure-search-exporter
    literals:
      - AZURE_SEARCH_ENDPOINT=https://contoso.search.windows.net
      # - AZURE_SEARCH_EXPORTER__DETAIL=service # the budget alone, for an app with many replicas
# kube-prometheus-stack ignores a PodMonitor without its release's name.
labels:
  - pairs:
      release: kube-prometheus-stack
