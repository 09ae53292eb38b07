{{- /* Values that are individually valid, but whose combination would install and then fail. */}}
{{- $config := .Values.config }}
{{- if .Values.demo }}
  {{- if or .Values.tls.existingSecret .Values.bearerToken.existingSecret }}
    {{- fail "The demo reads no settings, so it cannot protect its listener. Unset demo, or tls and bearerToken." }}
  {{- end }}
{{- else if not (or $config.services $config.discovery) }}
  {{- fail "There is nothing to watch. Set config.services or config.discovery, or try demo=true." }}
{{- end }}

{{- $needsIdentity := $config.discovery }}
{{- range $config.services }}
  {{- $needsIdentity = or $needsIdentity (not (or .api_key_file .api_key_env)) }}
  {{- if and .api_key_file (not (isAbs .api_key_file)) (not $.Values.existingSecret) }}
    {{- fail (printf "The api_key_file of %s names an entry of a Secret. Set existingSecret to that Secret's name." .endpoint) }}
  {{- end }}
{{- end }}

{{- $identity := or .Values.workloadIdentity.clientId $config.credential .Values.env .Values.envFrom }}
{{- if and $needsIdentity (not $identity) (not .Values.demo) }}
  {{- fail "Discovery and services without a key need an Entra identity. Set workloadIdentity.clientId." }}
{{- end }}

{{- if and .Values.workloadIdentity.clientId (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
  {{- fail "With serviceAccount.create=false, set serviceAccount.name to the account that the federated credential names." }}
{{- end }}

{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.from) }}
  {{- fail "Set networkPolicy.from to the peers that may reach the exporter, such as Prometheus's namespace." }}
{{- end }}

{{- $persistent := (.Values.persistence).enabled }}
{{- if and $persistent (gt (int .Values.replicaCount) 1) }}
  {{- fail "One exporter owns the volume, and with it the reservations and the guard. Set replicaCount to 1, or turn persistence off." }}
{{- end }}

{{- if and (eq (($config.guard).mode | default "off") "enforce") (not $persistent) }}
  {{- fail "An enforcing guard records its changes in the history store, which a new pod would lose. Set persistence.enabled=true." }}
{{- end }}
