{{- define "azure-search-exporter.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "azure-search-exporter.fullname" -}}
{{- $name := include "azure-search-exporter.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "azure-search-exporter.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- define "azure-search-exporter.selectorLabels" -}}
app.kubernetes.io/name: {{ include "azure-search-exporter.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "azure-search-exporter.labels" -}}
{{- $selector := include "azure-search-exporter.selectorLabels" . | fromYaml }}
{{- $standard := dict
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63) }}
{{- merge $selector (.Values.commonLabels | default dict) $standard | toYaml }}
{{- end }}

{{/* Takes (list $ labels). Merged, since a label given twice would be a duplicate key. */}}
{{- define "azure-search-exporter.labelsWith" -}}
{{- $root := first . }}
{{- $selector := include "azure-search-exporter.selectorLabels" $root | fromYaml }}
{{- merge $selector (last . | default dict) (include "azure-search-exporter.labels" $root | fromYaml) | toYaml }}
{{- end }}

{{- define "azure-search-exporter.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "azure-search-exporter.fullname" .) }}
{{- end }}

{{- define "azure-search-exporter.image" -}}
{{- with .Values.image }}
{{- required "Set image.repository to where you pushed the image, such as contoso.azurecr.io/azure-search-exporter." .repository }}
{{- if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "azure-search-exporter.scheme" -}}
{{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end }}
