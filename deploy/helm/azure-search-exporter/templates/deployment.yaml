{{- $podLabels := deepCopy (.Values.podLabels | default dict) }}
{{- $env := .Values.env | default list }}
{{- /* Variables, not annotations on the service account: they work with any account, and a change restarts the pod. */}}
{{- with .Values.workloadIdentity.clientId }}
  {{- $_ := set $podLabels "azure.workload.identity/use" "true" }}
  {{- $env = append $env (dict "name" "AZURE_CLIENT_ID" "value" .) }}
{{- end }}
{{- with .Values.workloadIdentity.tenantId }}
  {{- $env = append $env (dict "name" "AZURE_TENANT_ID" "value" .) }}
{{- end }}
{{- $persistent := and (.Values.persistence).enabled (not .Values.demo) }}
{{- $podSecurityContext := deepCopy (.Values.podSecurityContext | default dict) }}
{{- /* The image's default state directory. */}}
{{- $stateDirectory := "/var/lib/azure-search-exporter" }}
{{- if $persistent }}
  {{- /* Set explicitly, an unwritable directory is an error instead of a fallback to memory. */}}
  {{- $env = append $env (dict "name" "AZURE_SEARCH_EXPORTER__STATE_DIRECTORY" "value" $stateDirectory) }}
  {{- /* A new volume belongs to root. */}}
  {{- with $podSecurityContext.runAsGroup }}
    {{- $_ := merge $podSecurityContext (dict "fsGroup" . "fsGroupChangePolicy" "OnRootMismatch") }}
  {{- end }}
{{- end }}
{{- /* Other settings are reloaded in place, which keeps the polled state. These are read only at startup. */}}
{{- $readAtStart := pick .Values.config "log_level" "log_format" "history_retention_days" }}
{{- $podAnnotations := merge (dict "checksum/read-at-start" (toJson $readAtStart | sha256sum)) (.Values.podAnnotations | default dict) }}
{{- if not (or $persistent .Values.demo) }}
  {{- /* An emptyDir would otherwise stop the cluster autoscaler from removing the node. */}}
  {{- $_ := merge $podAnnotations (dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "azure-search-exporter-state") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "azure-search-exporter.fullname" . }}
  namespace: {{ include "azure-search-exporter.namespace" . | quote }}
  labels: {{- include "azure-search-exporter.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  {{- if $persistent }}
  # Stops the old pod first, so that it releases the volume and its reservations. Not Recreate: server-side apply
  # cannot switch an existing Deployment to it.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  {{- end }}
  selector:
    matchLabels: {{- include "azure-search-exporter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "azure-search-exporter.labelsWith" (list . $podLabels) | nindent 8 }}
      annotations: {{- toYaml $podAnnotations | nindent 8 }}
    spec:
      {{- if or .Values.serviceAccount.create .Values.serviceAccount.name }}
      serviceAccountName: {{ include "azure-search-exporter.serviceAccountName" . }}
      {{- end }}
      # The exporter never calls the Kubernetes API, and workload identity mounts a token of its own.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {{- toYaml $podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: exporter
          image: {{ include "azure-search-exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- if .Values.demo }}
          args: [demo]
          {{- else }}
          args: [serve, --config, /etc/azure-search-exporter/config.toml]
          {{- end }}
          {{- range $key, $value := set (pick .Values "envFrom" "resources" "securityContext") "env" $env }}
          {{- if $value }}
          {{- dict $key $value | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 18640
          {{- range $probe, $path := dict "livenessProbe" "/healthz" "readinessProbe" "/readyz" "startupProbe" "/healthz" }}
          {{- $overrides := get $.Values $probe | default dict }}
          {{- $defaults := dict "timeoutSeconds" 5 }}
          {{- if not (pick $overrides "exec" "tcpSocket" "grpc") }}
          {{- $_ := set $defaults "httpGet" (dict "path" $path "port" "metrics" "scheme" (include "azure-search-exporter.scheme" $ | upper)) }}
          {{- end }}
          {{- if or $overrides (ne $probe "startupProbe") }}
          {{ $probe }}: {{- mergeOverwrite $defaults $overrides | toYaml | nindent 12 }}
          {{- end }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if not .Values.demo }}
          volumeMounts:
            # A whole directory, because Kubernetes never updates a subPath.
            - name: settings
              mountPath: /etc/azure-search-exporter
              readOnly: true
            - name: azure-search-exporter-state
              mountPath: {{ $stateDirectory }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: azure-search-exporter-state
          {{- if $persistent }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "azure-search-exporter.fullname" .) | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: settings
          projected:
            sources:
              - configMap:
                  name: {{ include "azure-search-exporter.fullname" . }}
              {{- with .Values.existingSecret }}
              - secret:
                  name: {{ quote . }}
              {{- end }}
              {{- with .Values.tls.existingSecret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - { key: tls.crt, path: tls/tls.crt }
                    - { key: tls.key, path: tls/tls.key }
              {{- end }}
              {{- with .Values.bearerToken.existingSecret }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - { key: {{ quote $.Values.bearerToken.key }}, path: bearer/token }
              {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
