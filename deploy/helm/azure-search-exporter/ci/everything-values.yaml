# Keys from a Secret, a protected listener, and nearly every value away from its default.
image:
  repository: contoso.azurecr.io/azure-search-exporter
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{ name: registry }]
config:
  poll_interval: 2m
  stale_after: 15m
  detail: auto
  history_retention_days: 90
  tenant_pattern: '^(tenant-\d+)-'
  policies:
    - { indexers: ["premium-*"], priority: high, max_interval: 1h }
    - { indexers: ["trial-*"], services: [primary], priority: low }
  guard: { mode: dry_run, max_priority: normal }
  risk_threshold: 0.7
  request_timeout: 20s
  log_level: debug
  log_format: json
  credential: workload_identity
  cloud: us_government
  services:
    - endpoint: https://contoso.search.azure.us
      name: primary
      api_key_file: contoso
      max_requests_per_second: 2
      api_version: 2026-08-01-preview
      include: ["tenant-*"]
      exclude: ["*-test"]
    - endpoint: https://fabrikam.search.azure.us
  discovery:
    resource_groups: [00000000-0000-0000-0000-000000000000/search-prod]
    tags:
      cost center: R&D "east"
    all_tiers: true
    interval: 30m
    max_requests_per_second: 0.5
workloadIdentity:
  clientId: 11111111-1111-1111-1111-111111111111
  tenantId: 22222222-2222-2222-2222-222222222222
existingSecret: search-keys
tls:
  existingSecret: exporter-tls
bearerToken:
  existingSecret: exporter-token
commonLabels:
  release: kube-prometheus-stack
monitor:
  kind: PodMonitor
  labels: { release: other-stack }
  relabelings: [{ targetLabel: team, replacement: search }]
  metricRelabelings: [{ sourceLabels: [__name__], regex: process_.*, action: drop }]
prometheusRule:
  labels: { release: other-stack }
  runbookBaseUrl: https://wiki.example.com/search
  dashboardBaseUrl: https://grafana.example.com
  alertLabels: { team: search }
grafanaAlerts:
  enabled: true
  datasourceUid: mimir
  alertLabels: { team: search }
  disabledAlerts: [AzureSearchIndexerItemsFailed]
  thresholds: { overdueMinutes: 60 }
dashboards:
  annotations: { grafana_folder: Azure AI Search }
networkPolicy:
  enabled: true
  from: [{ podSelector: { matchLabels: { app.kubernetes.io/name: prometheus } } }]
  extraEgress: [{ ports: [{ port: 3128 }] }]
serviceAccount:
  create: false
  name: search-reader
service:
  port: 443
  annotations: { team: search }
replicaCount: 2
podDisruptionBudget: { enabled: true, minAvailable: 1 }
livenessProbe: { failureThreshold: 6 }
startupProbe: { tcpSocket: { port: metrics } }
extraManifests:
  - { apiVersion: v1, kind: ConfigMap, metadata: { name: "{{ .Release.Name }}-proxy" } }
  - |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ .Release.Name }}-roots
fullnameOverride: search-quota
podLabels: { team: search }
podAnnotations: { team: search }
env: [{ name: NO_PROXY, value: localhost }]
envFrom: [{ configMapRef: { name: proxy } }]
extraVolumes: [{ name: roots, configMap: { name: roots } }]
extraVolumeMounts: [{ name: roots, mountPath: /etc/ssl/certs }]
tolerations: [{ key: monitoring, operator: Exists }]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector: { matchLabels: { team: search } }
topologySpreadConstraints:
  - { maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {} }
priorityClassName: monitoring
