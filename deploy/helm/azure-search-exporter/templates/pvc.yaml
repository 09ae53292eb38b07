{{- $persistence := .Values.persistence | default dict }}
{{- if and $persistence.enabled (not $persistence.existingClaim) (not .Values.demo) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
  {{- with $persistence.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  accessModes: {{- toYaml ($persistence.accessModes | default (list "ReadWriteOnce")) | nindent 4 }}
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $persistence.size | default "1Gi" | quote }}
{{- end }}
