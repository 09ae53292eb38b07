{{- if (.Values.podDisruptionBudget).enabled }}
{{- $budget := .Values.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
spec:
  {{- if hasKey $budget "minAvailable" }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ $budget.maxUnavailable }}
  {{- end }}
  selector:
    matchLabels: {{- include "azure-search-exporter.selectorLabels" . | nindent 6 }}
{{- end }}
