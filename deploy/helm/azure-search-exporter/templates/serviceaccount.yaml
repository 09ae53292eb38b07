{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "azure-search-exporter.serviceAccountName" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
