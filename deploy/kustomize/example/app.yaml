# A placeholder for your app. The sidecar shares its workload identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ingest
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ingest
  labels:
    azure-search-exporter/sidecar: "true"
spec:
  replicas: 3
  selector:
    matchLabels:
      app: ingest
  template:
    metadata:
      labels:
        app: ingest
        azure.workload.identity/use: "true"
    spec:
      serviceAccountName: ingest
      containers:
        - name: app
          image: contoso.azurecr.io/ingest:1.0.0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
