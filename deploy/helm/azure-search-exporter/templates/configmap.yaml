{{- if not .Values.demo }}
{{- $config := deepCopy .Values.config }}
{{- if .Values.tls.existingSecret }}
  {{- $_ := set $config "tls_cert_file" "tls/tls.crt" }}
  {{- $_ := set $config "tls_key_file" "tls/tls.key" }}
{{- end }}
{{- if .Values.bearerToken.existingSecret }}
  {{- $_ := set $config "bearer_token_file" "bearer/token" }}
{{- end }}
{{- /* Helm reads every number as a float, which toToml would write as 400.0. */}}
{{- if hasKey $config "history_retention_days" }}
  {{- $_ := set $config "history_retention_days" (int $config.history_retention_days) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
data:
  config.toml: |
    {{- toToml $config | trim | nindent 4 }}
{{- end }}
