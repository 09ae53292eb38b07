apiVersion: v1
kind: Service
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector: {{- include "azure-search-exporter.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.service.port }}
      targetPort: metrics
