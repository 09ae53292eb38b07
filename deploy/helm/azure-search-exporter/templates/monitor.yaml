{{- if .Values.monitor.enabled }}
{{- $monitor := .Values.monitor }}
{{- $fullname := include "azure-search-exporter.fullname" . }}
{{- $namespace := include "azure-search-exporter.namespace" . }}
apiVersion: {{ $monitor.apiGroup }}/v1
kind: {{ $monitor.kind }}
metadata:
  name: {{ $fullname }}
  namespace: {{ $monitor.namespace | default $namespace | quote }}
  labels: {{- include "azure-search-exporter.labelsWith" (list . $monitor.labels) | nindent 4 }}
spec:
  # One job name for both kinds and for every release.
  jobLabel: app.kubernetes.io/name
  {{- if eq $monitor.apiGroup "azmonitoring.coreos.com" }}
  # Azure drops the metrics of a monitor that lacks these limits.
  labelLimit: 63
  labelNameLengthLimit: 511
  labelValueLengthLimit: 1023
  {{- end }}
  namespaceSelector:
    matchNames: [{{ quote $namespace }}]
  selector:
    matchLabels: {{- include "azure-search-exporter.selectorLabels" . | nindent 6 }}
  {{ eq $monitor.kind "PodMonitor" | ternary "podMetricsEndpoints" "endpoints" }}:
    - port: metrics
      scheme: {{ include "azure-search-exporter.scheme" . }}
      {{- range $key, $value := pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.tls }}
      {{- if .existingSecret }}
      tlsConfig:
        serverName: {{ .serverName | default (printf "%s.%s.svc" $fullname $namespace) | quote }}
        {{- if .caKey }}
        ca:
          secret:
            name: {{ quote .existingSecret }}
            key: {{ quote .caKey }}
        {{- end }}
      {{- end }}
      {{- end }}
      {{- with .Values.bearerToken }}
      {{- if .existingSecret }}
      authorization:
        credentials:
          name: {{ quote .existingSecret }}
          key: {{ quote .key }}
      {{- end }}
      {{- end }}
{{- end }}
