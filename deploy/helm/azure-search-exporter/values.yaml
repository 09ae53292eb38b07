image:
  # Required: where you pushed the image, such as contoso.azurecr.io/azure-search-exporter.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The settings file, written as YAML, with `services`, `discovery` or both. It goes into a ConfigMap, so it takes no
# secrets. The chart sets `listen`, `state_directory` and the listener's TLS and token files.
config: {}
#  services:
#    - endpoint: https://contoso.search.windows.net
#  discovery:
#    subscriptions: [00000000-0000-0000-0000-000000000000]
#  policies:
#    - { indexers: ["trial-*"], priority: low }
#  guard:
#    mode: dry_run

# Serves simulated services in place of `config`, to try out scraping, alerts and dashboards.
demo: false

workloadIdentity:
  # The client ID of the identity that holds the Reader role.
  clientId: ""
  # Default: the cluster's tenant.
  tenantId: ""

# A Secret of API keys. Its entries appear beside the settings file, so `api_key_file` is the name of an entry.
existingSecret: ""

tls:
  # A Secret with tls.crt and tls.key. Turns on HTTPS, for the probes and the monitor too.
  existingSecret: ""
  # The entry with which Prometheus verifies the certificate. Empty: Prometheus's own roots.
  caKey: ca.crt
  # A name in the certificate. Default: <Service>.<namespace>.svc.
  serverName: ""

bearerToken:
  # A Secret with the token that the listener requires and the monitor sends.
  existingSecret: ""
  key: token

# Without a volume the history is on an emptyDir, which survives a container's restart but not a new pod.
persistence:
  enabled: false
  # Default: a new claim with the values below.
  existingClaim: ""
  size: 1Gi
  # Default: the cluster's.
  storageClass: ""
  accessModes: [ReadWriteOnce]
  annotations:
    helm.sh/resource-policy: keep

# Labels for every object. kube-prometheus-stack ignores monitors and rules without `release: <its release name>`.
commonLabels: {}

monitor:
  enabled: true
  # Or PodMonitor.
  kind: ServiceMonitor
  # Or azmonitoring.coreos.com, for Azure Managed Prometheus.
  apiGroup: monitoring.coreos.com
  # Default: the exporter's namespace.
  namespace: ""
  labels: {}
  interval: 60s
  scrapeTimeout: 10s
  relabelings: []
  metricRelabelings: []

# Azure Managed Prometheus does not read this object: turn it off there.
prometheusRule:
  enabled: true
  # Default: the exporter's namespace.
  namespace: ""
  labels: {}
  # The address of your copy of docs/runbooks.md. Without it, alerts have no runbook link.
  runbookBaseUrl: ""
  # Grafana's address. Without it, alerts have no dashboard link.
  dashboardBaseUrl: ""
  # Labels for every alert, such as `team: search`.
  alertLabels: {}
  # Label matchers for the series to alert on. Default: this release's pods.
  selector: ""
  # Names of alerts to omit.
  disabledAlerts: []
  # Overrides of the alerts' thresholds, by name.
  thresholds: {}

# The same alerts, evaluated by Grafana: a ConfigMap for its sidecar, which needs `sidecar.alerts.enabled`.
grafanaAlerts:
  enabled: false
  # Default: the exporter's namespace.
  namespace: ""
  labels:
    grafana_alert: "1"
  # The Prometheus data source to query.
  datasourceUid: prometheus
  # Default: a folder for this release.
  folder: ""
  # The address of your copy of docs/runbooks.md. Without it, alerts have no runbook link.
  runbookBaseUrl: ""
  # Default: Grafana's own address.
  dashboardBaseUrl: ""
  # Labels for every alert, such as `team: search`.
  alertLabels: {}
  # Label matchers for the series to alert on. Default: this release's pods.
  selector: ""
  disabledAlerts: []
  thresholds: {}

# One ConfigMap for each dashboard, for Grafana's sidecar.
dashboards:
  enabled: true
  # Default: the exporter's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Required when enabled: the peers that may reach the listener.
  from: []
  # Egress rules beyond DNS and HTTPS, such as one for a proxy.
  extraEgress: []

serviceAccount:
  create: true
  # Default: the Deployment's name. The federated credential must name it.
  name: ""
  annotations: {}

service:
  port: 18640
  annotations: {}

# Each replica polls Azure and keeps its own history. Reservations, the guard and `persistence` need exactly one.
replicaCount: 1

podDisruptionBudget:
  enabled: false
  # Or set minAvailable.
  maxUnavailable: 1

# Fields that override those of the chart's HTTP probes. There is a startup probe only if it has fields.
livenessProbe: {}
readinessProbe: {}
startupProbe: {}

# Enough for 3,000 indexers; docs/performance.md has larger deployments. The limit allows for very large responses.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
podLabels: {}
podAnnotations: {}
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""

# Further objects, as YAML or strings. They are rendered as templates.
extraManifests: []
