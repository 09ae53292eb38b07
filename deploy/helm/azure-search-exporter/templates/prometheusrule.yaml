{{- if .Values.prometheusRule.enabled }}
{{- $spec := include "azure-search-exporter.alertGroups" (list . "prometheusRule") | fromJson }}
{{- range $spec.groups }}
  {{- $_ := unset . "disabledRules" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ .Values.prometheusRule.namespace | default (include "azure-search-exporter.namespace" .) | quote }}
  labels: {{- include "azure-search-exporter.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
