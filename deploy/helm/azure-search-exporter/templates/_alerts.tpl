{{/*
Each of these takes (list $ section), where section is "prometheusRule" or "grafanaAlerts": the name of both the values
and the rule groups in files/rules.yaml.
*/}}

{{/* The label matchers that select this release's pods. Without the chart's monitor their labels are unknown. */}}
{{- define "azure-search-exporter.alertSelector" -}}
{{- $root := first . }}
{{- $section := last . }}
{{- $selector := (get $root.Values $section).selector }}
{{- if $selector }}
  {{- /* The selector is also embedded in a backtick-quoted printf format in annotation templates. */}}
  {{- $matcher := "\\s*[a-zA-Z_]\\w*\\s*(=|!=|=~|!~)\\s*\"([^\"\\\\`%]|\\\\[^`%])*\"\\s*" }}
  {{- if not (regexMatch (printf "^%s(,%s)*$" $matcher $matcher) $selector) }}
    {{- fail (printf "%s.selector must look like job=\"search\", env=~\"prod.*\", with no braces, backtick or %%." $section) }}
  {{- end }}
  {{- $selector }}
{{- else if $root.Values.monitor.enabled }}
  {{- /* Kubernetes truncates a pod's name to 58 characters before it appends the five-character suffix. */}}
  {{- $fullname := include "azure-search-exporter.fullname" $root }}
  {{- $pods := gt (len $fullname) 46 | ternary (printf "%s.+" (trunc 58 $fullname)) (printf "%s-[^-]+-[^-]+" $fullname) }}
  {{- printf "namespace=%q, pod=~%q" (include "azure-search-exporter.namespace" $root) $pods }}
{{- end }}
{{- end }}

{{/* Takes (list $ section source). The validated text for each @name@ placeholder, as JSON. */}}
{{- define "azure-search-exporter.alertSettings" -}}
{{- $root := first . }}
{{- $section := index . 1 }}
{{- $source := last . }}
{{- $values := get $root.Values $section }}
{{- $settings := dict "selector" (include "azure-search-exporter.alertSelector" (list $root $section)) }}
{{- range $name, $threshold := $source.thresholds }}
  {{- $_ := set $settings $name (toString $threshold.default) }}
{{- end }}
{{- range $name, $value := $values.thresholds }}
  {{- $threshold := get $source.thresholds $name }}
  {{- if not $threshold }}
    {{- fail (printf "%s.thresholds.%s is not a threshold. Use one of: %s." $section $name (keys $source.thresholds | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $text := toString $value }}
  {{- if or (not (regexMatch "^[0-9]{1,9}$" $text)) (lt (atoi $text) (int $threshold.min)) (gt (atoi $text) (int $threshold.max)) }}
    {{- fail (printf "%s.thresholds.%s must be a whole number from %v to %v, not %q." $section $name $threshold.min $threshold.max $text) }}
  {{- end }}
  {{- $_ := set $settings $name (atoi $text | toString) }}
{{- end }}
{{- range $name := list "runbookBaseUrl" "dashboardBaseUrl" }}
  {{- $url := get $values $name | default "" }}
  {{- if and $url (not (regexMatch "^[a-z]+://[^\\s{}#]+$" $url)) }}
    {{- fail (printf "%s.%s must be a full address such as https://example.com/page, with no space, brace or #." $section $name) }}
  {{- end }}
  {{- $_ := set $settings $name (trimSuffix "/" $url) }}
{{- end }}
{{- if eq $section "grafanaAlerts" }}
  {{- $_ := set $settings "dashboardBaseUrl" ($settings.dashboardBaseUrl | default $source.grafanaExternalUrl) }}
  {{- $_ := set $settings "datasourceUid" $values.datasourceUid }}
{{- end }}
{{- toRawJson $settings }}
{{- end }}

{{/* {"groups": [...]} as JSON, with the settings applied. Each group also lists its `disabledRules`. */}}
{{- define "azure-search-exporter.alertGroups" -}}
{{- $root := first . }}
{{- $section := last . }}
{{- $values := get $root.Values $section }}
{{- $source := $root.Files.Get "files/rules.yaml" | fromYaml }}
{{- $settings := include "azure-search-exporter.alertSettings" (list $root $section $source) | fromJson }}
{{- $groups := get $source.groups $section }}

{{- $releaseLabels := dict "namespace" (include "azure-search-exporter.namespace" $root) "release" $root.Release.Name }}
{{- $names := list }}
{{- range $group := $groups }}
  {{- $rules := list }}
  {{- $disabledRules := list }}
  {{- range $rule := $group.rules }}
    {{- $name := $rule.alert | default $rule.title }}
    {{- $names = append $names $name }}
    {{- $_ := merge $rule.labels ($values.alertLabels | default dict) $releaseLabels }}
    {{- range $annotation, $setting := dict "runbook_url" "runbookBaseUrl" "dashboard_url" "dashboardBaseUrl" }}
      {{- if not (get $settings $setting) }}
        {{- $_ := unset $rule.annotations $annotation }}
      {{- end }}
    {{- end }}
    {{- if has $name $values.disabledAlerts }}
      {{- $disabledRules = append $disabledRules $name }}
    {{- else }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $rules }}
  {{- $_ := set $group "disabledRules" $disabledRules }}
{{- end }}
{{- range $values.disabledAlerts }}
  {{- if not (has . $names) }}
    {{- fail (printf "%s.disabledAlerts names %q, which is not an alert. Use any of: %s." $section . (join ", " $names)) }}
  {{- end }}
{{- end }}

{{- /* Substituted in JSON, where any value can be escaped. */}}
{{- $json := dict "groups" $groups | toRawJson }}
{{- $json = regexReplaceAll "@link@(.*?)@/link@" $json (empty $settings.dashboardBaseUrl | ternary "" "${1}") }}
{{- if not $settings.selector }}
  {{- $json = $json | replace "@selector@, " "" | replace "{@selector@}" "" }}
{{- end }}
{{- range $name, $text := $settings }}
  {{- $json = replace (printf "@%s@" $name) (toRawJson $text | trimPrefix "\"" | trimSuffix "\"") $json }}
{{- end }}
{{- $json }}
{{- end }}
