{{- if (.Values.grafanaAlerts).enabled }}
{{- $values := .Values.grafanaAlerts }}
{{- $fullname := include "azure-search-exporter.fullname" . }}
{{- $namespace := include "azure-search-exporter.namespace" . }}
{{- $group := (include "azure-search-exporter.alertGroups" (list . "grafanaAlerts") | fromJson).groups | first }}

{{- /* Releases share one Grafana, where a UID has at most 40 characters and a title is unique in its folder. */}}
{{- $release := printf "%s.%s" $fullname $namespace }}
{{- $uidSuffix := sha256sum $release | trunc 8 }}
{{- range $group.rules }}
  {{- $_ := set . "uid" (printf "%s-%s" (trunc 31 .title) $uidSuffix) }}
{{- end }}
{{- $_ := set $group "name" $release }}
{{- $_ := set $group "folder" ($values.folder | default (printf "Azure AI Search (%s)" $release)) }}

{{- /* Grafana keeps a provisioned rule that is only omitted. */}}
{{- $deleteRules := list }}
{{- range $group.disabledRules }}
  {{- $deleteRules = append $deleteRules (dict "orgId" $group.orgId "uid" (printf "%s-%s" (trunc 31 .) $uidSuffix)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $fullname }}-grafana-alerts
  namespace: {{ $values.namespace | default $namespace | quote }}
  labels: {{- include "azure-search-exporter.labelsWith" (list . $values.labels) | nindent 4 }}
data:
  {{ $release }}.yaml: |
    {{- dict "apiVersion" 1 "groups" (list (omit $group "disabledRules")) "deleteRules" $deleteRules | toYaml | nindent 4 }}
{{- end }}
