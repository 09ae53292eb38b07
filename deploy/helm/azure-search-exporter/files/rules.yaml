# Generated from tools/src/rules by `npm run rules`. See docs/alerts.md.
thresholds:
  nearExhaustionMinutes:
    default: 120
    min: 1
    max: 1440
    meaning: Exhaustion this close is near.
  longOutageMinutes:
    default: 120
    min: 1
    max: 1440
    meaning: Exhaustion this long before the reset will last long.
  nearlySpentPercent:
    default: 90
    min: 1
    max: 100
    meaning: A budget is nearly spent once more than this is used.
  nearlySpentLeftMinutes:
    default: 180
    min: 1
    max: 1440
    meaning: Being nearly spent matters if it happens this long before the reset.
  exhaustedDays:
    default: 3
    min: 1
    max: 7
    meaning: This many exhausted days in the last seven is often.
  resetGraceMinutes:
    default: 20
    min: 0
    max: 1440
    meaning: The start of each window, in which Azure's counters may not have been reset yet.
  spikeFactor:
    default: 3
    min: 1
    max: 1000
    meaning: A spike is more than this many times an indexer's usual daily runtime.
  spikeMinutes:
    default: 60
    min: 1
    max: 1440
    meaning: An indexer that has used less than this today has no spike.
  longRunMinutes:
    default: 90
    min: 1
    max: 1440
    meaning: A run this old is near the two-hour cap.
  consecutiveFailures:
    default: 3
    min: 1
    max: 100000
    meaning: An indexer is failing after this many failed runs in a row.
  failedItems:
    default: 1
    min: 1
    max: 100000
    meaning: A run with this many failed items is reported.
  overdueMinutes:
    default: 30
    min: 1
    max: 1440
    meaning: An indexer is overdue this long after a missed slot.
  outagePercent:
    default: 10
    min: 1
    max: 100
    meaning: An outage affects at least this share of the enabled indexers.
  outageIndexers:
    default: 5
    min: 1
    max: 100000
    meaning: An outage affects at least this many indexers.
  limitPercent:
    default: 90
    min: 1
    max: 100
    meaning: An object or storage limit is nearly full from this share.
  manyServices:
    default: 4
    min: 1
    max: 100000
    meaning: A polling problem on this many services becomes one alert.
  quotaHoldOffMinutes:
    default: 5
    min: 0
    max: 1440
    meaning: Hold-off of the at-risk, running-out, burning-fast and nearly-spent alerts.
  exhaustedHoldOffMinutes:
    default: 0
    min: 0
    max: 1440
    meaning: Hold-off of the exhausted alerts.
  runtimeHoldOffMinutes:
    default: 5
    min: 0
    max: 1440
    meaning: Hold-off of the spike, long-run and stuck alerts.
  outageHoldOffMinutes:
    default: 20
    min: 0
    max: 1440
    meaning: Hold-off of the outage alert.
  indexerHoldOffMinutes:
    default: 30
    min: 0
    max: 1440
    meaning: Hold-off of the failing, run-failed, error, failed-items and overdue alerts.
  limitHoldOffMinutes:
    default: 30
    min: 0
    max: 1440
    meaning: Hold-off of the object and storage alerts.
  pollHoldOffMinutes:
    default: 20
    min: 0
    max: 1440
    meaning: Hold-off of the polls-failing, quota-not-reported, reload, discovery and history alerts.
  blindHoldOffMinutes:
    default: 45
    min: 0
    max: 1440
    meaning: Hold-off of the unreadable and forecast-missing alerts.
  guardHoldOffMinutes:
    default: 5
    min: 0
    max: 1440
    meaning: Hold-off of the guard alerts.
  absentHoldOffMinutes:
    default: 10
    min: 0
    max: 1440
    meaning: Hold-off of the exporter-absent alert.
grafanaExternalUrl: "{{ reReplaceAll `/$` `` externalURL }}"
groups:
  prometheusRule:
    - name: azure-search-quota
      rules:
        - alert: AzureSearchQuotaAtRisk
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]))
            ) > time() - time() % 86400
            unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m]) == 0
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@quotaHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} is expected to run out of indexer runtime today."
            description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="projected_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Expected to use the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label "indexer" | urlquery }}@/link@{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaatrisk"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaRunningOut
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]))
            ) > time() - time() % 86400
              <= time() + @nearExhaustionMinutes@ * 60
              <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
            unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m]) == 0
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@quotaHoldOffMinutes@m"
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} is about to run out of indexer runtime, long before the reset."
            description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="projected_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Expected to use the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label "indexer" | urlquery }}@/link@{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotarunningout"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaBurningFast
          expr: |-
            time() + 3600 / (
              max by (cluster, search_service) (max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1h]))
              / (
                min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m])) > 0
                < (100 - @nearlySpentPercent@) / 100 * max by (cluster, search_service) (
                  last_over_time(azure_search_service_runtime_budget_seconds{@selector@}[35m])
                  or max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1d])
                )
              ) - 1
            )
              <= time() + @nearExhaustionMinutes@ * 60
              <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
            unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m])
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@quotaHoldOffMinutes@m"
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} has little indexer runtime left and is using it fast, long before the reset."
            description: At the rate of the past hour, {{ $labels.search_service }} runs out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.
            runbook_url: "@runbookBaseUrl@#azuresearchquotaburningfast"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaNearlySpent
          expr: |-
            min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m])) > 0
            and min by (cluster, search_service) (
              last_over_time((
                azure_search_service_runtime_remaining_seconds{@selector@}
                and on () vector(time() % 86400) <= 86400 - @nearlySpentLeftMinutes@ * 60
              )[@nearlySpentLeftMinutes@m:1m])
            )
            < (100 - @nearlySpentPercent@) / 100 * max by (cluster, search_service) (
              last_over_time(azure_search_service_runtime_budget_seconds{@selector@}[35m])
              or max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1d])
            )
            unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]) > 0
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@quotaHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} has used nearly all its indexer runtime, with much of the day left."
            description: '{{ $labels.search_service }} runs out of indexer runtime after {{ $value | humanizeDuration }} more of indexing, counted over all its indexers. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label "indexer" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }}` for a forecast.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotanearlyspent"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaExhausted
          expr: |-
            min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{@selector@}[1d]) >= time() - time() % 86400)
              <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
            and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m]) == 0
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@exhaustedHoldOffMinutes@m"
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} has no indexer runtime left, and indexing has stopped."
            description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label "indexer" | urlquery }}@/link@{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaexhausted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaExhaustedNearReset
          expr: |-
            min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{@selector@}[1d]) >= time() - time() % 86400)
              > time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
            and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m]) == 0
            and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
          for: "@exhaustedHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} has no indexer runtime left, but the reset is near."
            description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label "indexer" | urlquery }}@/link@{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaexhaustednearreset"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaOftenExhausted
          expr: |-
            count_over_time((min by (cluster, search_service) (min_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[3h])) == 0)[7d:1d]) >= @exhaustedDays@
            and on (cluster, search_service) last_over_time(azure_search_up{@selector@}[35m])
          for: "@exhaustedHoldOffMinutes@m"
          labels:
            severity: info
          annotations:
            summary: The indexers of {{ $labels.search_service }} do not fit its daily runtime budget.
            description: "{{ $labels.search_service }} ran out of indexer runtime on {{ $value }} of the last 7 days. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit."
            runbook_url: "@runbookBaseUrl@#azuresearchquotaoftenexhausted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchGuardActed
          expr: |-
            max by (cluster, search_service) (
              last_over_time(azure_search_guard_postponed_indexers{@selector@}[5m])
              and ignoring (mode) last_over_time(azure_search_guard_mode{@selector@, mode="enforce"}[5m]) == 1
            ) > 0
          for: "@guardHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The guard has postponed indexers on {{ $labels.search_service }}.
            description: To protect the quota of {{ $labels.search_service }}, the guard has postponed {{ $value }} of its indexers until after 00:00 UTC. The exporter's status page lists them.
            runbook_url: "@runbookBaseUrl@#azuresearchguardacted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchGuardCannotWrite
          expr: max by (cluster, search_service) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))
          for: "@guardHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The guard cannot postpone indexers on {{ $labels.search_service }}.
            description: 'The guard cannot change schedules on {{ $labels.search_service }}, so it does not protect the quota.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@, cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check --write-access --service {{ $labels.search_service }}`.'
            runbook_url: "@runbookBaseUrl@#azuresearchguardcannotwrite"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchGuardIneffective
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{@selector@}[35m]))
            ) > 0
          for: "@guardHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: Postponed indexers on {{ $labels.search_service }} still run.
            description: On {{ $labels.search_service }}, the number of postponed indexers that still run on schedule is {{ $value }}, so postponing saves less runtime than expected.
            runbook_url: "@runbookBaseUrl@#azuresearchguardineffective"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
    - name: azure-search-indexers
      interval: 2m
      rules:
        - alert: AzureSearchIndexerRuntimeSpike
          expr: |-
            count by (cluster, search_service) (
              max by (cluster, search_service, indexer) (
                last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[35m]) >= @spikeMinutes@ * 60
                and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[35m]) > @spikeFactor@
              )
            )
            unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[35m]) == 1
            and on () vector(time() % 86400) >= 35 * 60
          for: "@runtimeHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is using far more runtime than it usually does.
            description: "On {{ $labels.search_service }}, the number of indexers heading for more than @spikeFactor@ times their usual daily runtime is {{ $value }}.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@, cluster=%[1]q, search_service=%[2]q}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@, cluster=%[1]q, search_service=%[2]q}[2m]) > @spikeFactor@ ))))` $labels.cluster $labels.search_service | query }} Used today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerruntimespike"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerRunNearCap
          expr: |-
            max by (cluster, search_service) (last_over_time(azure_search_indexers_max_run_seconds{@selector@}[5m])) >= @longRunMinutes@ * 60
            and on (cluster, search_service) last_over_time(azure_search_service_runtime_quota_applies{@selector@}[5m]) == 1
            unless on (cluster, search_service) (
              last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[5m]) >= @spikeMinutes@ * 60
              and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[5m]) > @spikeFactor@
            )
            unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[35m]) == 1
          for: "@runtimeHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer run on {{ $labels.search_service }} is near the two-hour cap.
            description: "A run on {{ $labels.search_service }} has lasted {{ $value | humanizeDuration }}. Azure stops a run after two hours.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"run_seconds\"}[5m])) >= @longRunMinutes@ * 60))` $labels.cluster $labels.search_service | query }} Longest: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerrunnearcap"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerStuck
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{@selector@}[35m]))
            ) > 0
          for: "@runtimeHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer run on {{ $labels.search_service }} is stuck.
            description: "On {{ $labels.search_service }}, the number of runs that have outlasted Azure's time limit is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"stuck_seconds\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Longest: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerstuck"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerOutage
          expr: |-
            max by (cluster, search_service) (
              last_over_time(azure_search_indexers_unhealthy{@selector@}[35m]) >=
              (clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])) / 2
            )
          for: "@outageHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: Many indexers on {{ $labels.search_service }} are failing or not starting, so they probably share a cause.
            description: "On {{ $labels.search_service }}, the number of indexers whose last run failed or that are overdue is {{ $value }}. The quota is not the cause.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"consecutive_failures\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Failed most often: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeroutage"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerFailing
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[35m]))
            ) >= @consecutiveFailures@
            unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
              <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
          for: "@indexerHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is failing repeatedly.
            description: "An indexer on {{ $labels.search_service }} has failed {{ $value }} runs in a row.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"consecutive_failures\"}[5m])) >= @consecutiveFailures@))` $labels.cluster $labels.search_service | query }} Worst: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerRunFailed
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{@selector@}[35m]))
            ) > 0
            unless on (cluster, search_service) last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[35m]) >= @consecutiveFailures@
            unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
              <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
          for: "@indexerHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} failed, and will not run again soon.
            description: "On {{ $labels.search_service }}, the number of failed indexers with no run due soon is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"failures_without_retry\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Failed: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerrunfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerError
          expr: |-
            max by (cluster, search_service) (last_over_time(azure_search_indexers_in_error{@selector@}[35m])) > 0
            unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
              <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
          for: "@indexerHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} cannot run until it is fixed.
            description: "On {{ $labels.search_service }}, the number of indexers to which Azure gives the status error is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"in_error\"}[5m])) > 0))` $labels.cluster $labels.search_service | query | sortByLabel \"indexer\" }} In error: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexererror"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerItemsFailed
          expr: |-
            max by (cluster, search_service) (max_over_time(azure_search_indexers_max_failed_items{@selector@}[1h])) >= @failedItems@
            unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
              <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
          for: "@indexerHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} left documents out of its index.
            description: "A recent run on {{ $labels.search_service }} succeeded, but could not index some items.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"failed_items\"}[1h])) >= @failedItems@))` $labels.cluster $labels.search_service | query }} Worst: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeritemsfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexerOverdue
          expr: |-
            (
              max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{@selector@}[5m]))
              or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{@selector@}[35m]))
            ) >= @overdueMinutes@ * 60
            unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
              <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
          for: "@indexerHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is not running on its schedule.
            description: "An indexer on {{ $labels.search_service }} is {{ $value | humanizeDuration }} behind schedule.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, cluster=%[1]q, search_service=%[2]q, ranking=\"overdue_seconds\"}[5m])) >= @overdueMinutes@ * 60))` $labels.cluster $labels.search_service | query }} Furthest behind: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ . | first | label \"indexer\" | urlquery }}@/link@{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeroverdue"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
    - name: azure-search-service
      rules:
        - alert: AzureSearchObjectLimitNearlyFull
          expr: |-
            max by (cluster, search_service) (
              last_over_time(azure_search_service_resource_usage{@selector@}[35m])
              / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0)
            ) >= @limitPercent@ / 100
          for: "@limitHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: One of the object limits of {{ $labels.search_service }} is nearly full.
            description: "{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest object limit.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@, cluster=%[1]q, search_service=%[2]q}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@, cluster=%[1]q, search_service=%[2]q}[35m]) > 0) ) >= @limitPercent@ / 100))` $labels.cluster $labels.search_service | query }} Nearly full: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}.{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchobjectlimitnearlyfull"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchStorageNearlyFull
          expr: |-
            max by (cluster, search_service) (
              last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m])
              / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0)
            ) >= @limitPercent@ / 100
          for: "@limitHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: One of the storage limits of {{ $labels.search_service }} is nearly full.
            description: "{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest storage limit.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@, cluster=%[1]q, search_service=%[2]q}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@, cluster=%[1]q, search_service=%[2]q}[35m]) > 0) ) >= @limitPercent@ / 100))` $labels.cluster $labels.search_service | query }} Nearly full: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}.{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchstoragenearlyfull"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchPollsFailing
          expr: |-
            count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m])) < time()) >= @manyServices@
            or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m])) < time())
          for: "@pollHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot read a search service.
            description: 'No replica of the exporter can read {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }}, so no quota alert can fire.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@, cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
            runbook_url: "@runbookBaseUrl@#azuresearchpollsfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchIndexersUnreadable
          expr: |-
            count by (cluster) (
              max by (cluster, search_service) (last_over_time(azure_search_poll_failure{@selector@, operation=~"list|status"}[5m]))
              and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m]) >= time()
            ) >= @manyServices@
            or on (cluster) (
              max by (cluster, search_service) (last_over_time(azure_search_poll_failure{@selector@, operation=~"list|status"}[5m]))
              and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m]) >= time()
            )
          for: "@blindHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot list the indexers, or read some of them.
            description: 'Indexers on {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} cannot be read, so the forecast and their alerts may be missing.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@, cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
            runbook_url: "@runbookBaseUrl@#azuresearchindexersunreadable"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchForecastMissing
          expr: |-
            count by (cluster) (
              min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{@selector@}[5m])) == 1
              and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[6h])
            ) >= @manyServices@
            or on (cluster) (
              min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{@selector@}[5m])) == 1
              and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[6h])
            )
          for: "@blindHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The budget is still read, but no longer forecast.
            description: The forecast for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} has gone, so there will be no early warning. The replica that reads the indexers may be down.
            runbook_url: "@runbookBaseUrl@#azuresearchforecastmissing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchQuotaNotReported
          expr: |-
            count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{@selector@}[5m])) == 0) >= @manyServices@
            or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{@selector@}[5m])) == 0)
          for: "@pollHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: Azure's responses do not report indexer runtime.
            description: The API version used for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} does not report runtime, so no quota alert can fire. Run `azure-search-exporter check`.
            runbook_url: "@runbookBaseUrl@#azuresearchquotanotreported"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchExporterAbsent
          expr: |-
            count by (cluster) (
              max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])
                == ignoring (search_service) group_left ()
              max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]))
              unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m])
              or absent_over_time(azure_search_up{@selector@}[5m])
                unless on () last_over_time(azure_search_exporter_discovery_up{@selector@}[5m]) == 0
            )
          for: "@absentHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter's metrics are not arriving.
            description: 'An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.{{ with printf `sort_desc(topk(3, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@, cluster=%[1]q})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@, cluster=%[1]q})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@, cluster=%[1]q}[5m]) )))` $labels.cluster | query | sortByLabel "search_service" }} No longer reported: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.search_service }}{{ end }}.{{ end }}'
            runbook_url: "@runbookBaseUrl@#azuresearchexporterabsent"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchExporterReloadFailed
          expr: min by (cluster) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0
          for: "@pollHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter rejected its new settings.
            description: 'An exporter still runs on its previous settings, and would not start with the new ones.{{ with printf `sort_desc(topk(3, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@, cluster=%[1]q}[5m])) == 0))` $labels.cluster | query | sortByLabel "instance" }} Instance: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.instance }}{{ end }}.{{ end }} Run `azure-search-exporter check --offline`.'
            runbook_url: "@runbookBaseUrl@#azuresearchexporterreloadfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchDiscoveryFailing
          expr: min by (cluster) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0
          for: "@pollHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot discover search services.
            description: 'Discovery fails, so services that the exporter has not found yet are not monitored.{{ with printf `sort_desc(topk(3, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@, cluster=%[1]q}[5m])) == 0))` $labels.cluster | query | sortByLabel "instance" }} Instance: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.instance }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
            runbook_url: "@runbookBaseUrl@#azuresearchdiscoveryfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - alert: AzureSearchHistoryFailing
          expr: max by (cluster) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))
          for: "@pollHoldOffMinutes@m"
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot use its history store.
            description: 'An exporter is not recording history, so usage reports get a gap and a restart loses state.{{ with printf `sort_desc(topk(3, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@, cluster=%[1]q}[5m]))))` $labels.cluster | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}'
            runbook_url: "@runbookBaseUrl@#azuresearchhistoryfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
  grafanaAlerts:
    - orgId: 1
      name: azure-search-exporter
      folder: Azure AI Search
      interval: 1m
      rules:
        - uid: AzureSearchQuotaAtRisk
          title: AzureSearchQuotaAtRisk
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]))
                  ) > time() - time() % 86400
                  unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m]) == 0
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@quotaHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} is expected to run out of indexer runtime today."
            description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Expected to use the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaatrisk"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaRunningOut
          title: AzureSearchQuotaRunningOut
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]))
                  ) > time() - time() % 86400
                    <= time() + @nearExhaustionMinutes@ * 60
                    <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
                  unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m]) == 0
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@quotaHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} is about to run out of indexer runtime, long before the reset."
            description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Expected to use the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotarunningout"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaBurningFast
          title: AzureSearchQuotaBurningFast
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  time() + 3600 / (
                    max by (cluster, search_service) (max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1h]))
                    / (
                      min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[5m])) > 0
                      < (100 - @nearlySpentPercent@) / 100 * max by (cluster, search_service) (
                        last_over_time(azure_search_service_runtime_budget_seconds{@selector@}[35m])
                        or max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1d])
                      )
                    ) - 1
                  )
                    <= time() + @nearExhaustionMinutes@ * 60
                    <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
                  unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m])
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@quotaHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} has little indexer runtime left and is using it fast, long before the reset."
            description: At the rate of the past hour, {{ $labels.search_service }} runs out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.
            runbook_url: "@runbookBaseUrl@#azuresearchquotaburningfast"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaNearlySpent
          title: AzureSearchQuotaNearlySpent
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m])) > 0
                  and min by (cluster, search_service) (
                    last_over_time((
                      azure_search_service_runtime_remaining_seconds{@selector@}
                      and on () vector(time() % 86400) <= 86400 - @nearlySpentLeftMinutes@ * 60
                    )[@nearlySpentLeftMinutes@m:1m])
                  )
                  < (100 - @nearlySpentPercent@) / 100 * max by (cluster, search_service) (
                    last_over_time(azure_search_service_runtime_budget_seconds{@selector@}[35m])
                    or max_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[1d])
                  )
                  unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{@selector@}[35m]) > 0
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@quotaHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} has used nearly all its indexer runtime, with much of the day left."
            description: "{{ $labels.search_service }} runs out of indexer runtime after {{ $values.A.Value | humanizeDuration }} more of indexing, counted over all its indexers. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }}` for a forecast."
            runbook_url: "@runbookBaseUrl@#azuresearchquotanearlyspent"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaExhausted
          title: AzureSearchQuotaExhausted
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{@selector@}[1d]) >= time() - time() % 86400)
                    <= time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
                  and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m]) == 0
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@exhaustedHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: critical
          annotations:
            summary: "{{ $labels.search_service }} has no indexer runtime left, and indexing has stopped."
            description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaexhausted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaExhaustedNearReset
          title: AzureSearchQuotaExhaustedNearReset
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{@selector@}[1d]) >= time() - time() % 86400)
                    > time() - time() % 86400 + 86400 - @longOutageMinutes@ * 60
                  and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[35m]) == 0
                  and on () vector(time() % 86400) >= @resetGraceMinutes@ * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list2_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list2_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list3_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list3_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{@selector@}) >= 60, 60)) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list4_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list4_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="used_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@exhaustedHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.search_service }} has no indexer runtime left, but the reset is near."
            description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
            runbook_url: "@runbookBaseUrl@#azuresearchquotaexhaustednearreset"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaOftenExhausted
          title: AzureSearchQuotaOftenExhausted
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count_over_time((min by (cluster, search_service) (min_over_time(azure_search_service_runtime_remaining_seconds{@selector@}[3h])) == 0)[7d:1d]) >= @exhaustedDays@
                  and on (cluster, search_service) last_over_time(azure_search_up{@selector@}[35m])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@exhaustedHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: info
          annotations:
            summary: The indexers of {{ $labels.search_service }} do not fit its daily runtime budget.
            description: "{{ $labels.search_service }} ran out of indexer runtime on {{ $values.A.Value }} of the last 7 days. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit."
            runbook_url: "@runbookBaseUrl@#azuresearchquotaoftenexhausted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchGuardActed
          title: AzureSearchGuardActed
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (
                    last_over_time(azure_search_guard_postponed_indexers{@selector@}[5m])
                    and ignoring (mode) last_over_time(azure_search_guard_mode{@selector@, mode="enforce"}[5m]) == 1
                  ) > 0
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@guardHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The guard has postponed indexers on {{ $labels.search_service }}.
            description: To protect the quota of {{ $labels.search_service }}, the guard has postponed {{ $values.A.Value }} of its indexers until after 00:00 UTC. The exporter's status page lists them.
            runbook_url: "@runbookBaseUrl@#azuresearchguardacted"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchGuardCannotWrite
          title: AzureSearchGuardCannotWrite
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: max by (cluster, search_service) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
          for: "@guardHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The guard cannot postpone indexers on {{ $labels.search_service }}.
            description: "The guard cannot change schedules on {{ $labels.search_service }}, so it does not protect the quota.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check --write-access --service {{ $labels.search_service }}`."
            runbook_url: "@runbookBaseUrl@#azuresearchguardcannotwrite"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchGuardIneffective
          title: AzureSearchGuardIneffective
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{@selector@}[35m]))
                  ) > 0
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@guardHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: Postponed indexers on {{ $labels.search_service }} still run.
            description: On {{ $labels.search_service }}, the number of postponed indexers that still run on schedule is {{ $values.A.Value }}, so postponing saves less runtime than expected.
            runbook_url: "@runbookBaseUrl@#azuresearchguardineffective"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerRuntimeSpike
          title: AzureSearchIndexerRuntimeSpike
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster, search_service) (
                    max by (cluster, search_service, indexer) (
                      last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[35m]) >= @spikeMinutes@ * 60
                      and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[35m]) > @spikeFactor@
                    )
                  )
                  unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[35m]) == 1
                  and on () vector(time() % 86400) >= 35 * 60
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[2m]) > @spikeFactor@ ))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[2m]) > @spikeFactor@ ))) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[2m]) > @spikeFactor@ ))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[2m]) > @spikeFactor@ ))) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[2m]) >= @spikeMinutes@ * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[2m]) > @spikeFactor@ ))) or on () vector(0)
                instant: true
                range: false
          for: "@runtimeHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is using far more runtime than it usually does.
            description: "On {{ $labels.search_service }}, the number of indexers heading for more than @spikeFactor@ times their usual daily runtime is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Used today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerruntimespike"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerRunNearCap
          title: AzureSearchIndexerRunNearCap
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_max_run_seconds{@selector@}[5m])) >= @longRunMinutes@ * 60
                  and on (cluster, search_service) last_over_time(azure_search_service_runtime_quota_applies{@selector@}[5m]) == 1
                  unless on (cluster, search_service) (
                    last_over_time(azure_search_indexer_runtime_used_seconds{@selector@}[5m]) >= @spikeMinutes@ * 60
                    and last_over_time(azure_search_indexer_runtime_spike_ratio{@selector@}[5m]) > @spikeFactor@
                  )
                  unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[35m]) == 1
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="run_seconds"}[5m])) >= @longRunMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="run_seconds"}[5m])) >= @longRunMinutes@ * 60) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="run_seconds"}[5m])) >= @longRunMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="run_seconds"}[5m])) >= @longRunMinutes@ * 60) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="run_seconds"}[5m])) >= @longRunMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
          for: "@runtimeHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer run on {{ $labels.search_service }} is near the two-hour cap.
            description: "A run on {{ $labels.search_service }} has lasted {{ $values.A.Value | humanizeDuration }}. Azure stops a run after two hours.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Longest: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerrunnearcap"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerStuck
          title: AzureSearchIndexerStuck
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{@selector@}[35m]))
                  ) > 0
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="stuck_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="stuck_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@runtimeHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer run on {{ $labels.search_service }} is stuck.
            description: "On {{ $labels.search_service }}, the number of runs that have outlasted Azure's time limit is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Longest: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerstuck"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerOutage
          title: AzureSearchIndexerOutage
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (
                    last_over_time(azure_search_indexers_unhealthy{@selector@}[35m]) >=
                    (clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                      <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])) / 2
                  )
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@outageHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: Many indexers on {{ $labels.search_service }} are failing or not starting, so they probably share a cause.
            description: "On {{ $labels.search_service }}, the number of indexers whose last run failed or that are overdue is {{ $values.A.Value }}. The quota is not the cause.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Failed most often: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeroutage"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerFailing
          title: AzureSearchIndexerFailing
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[35m]))
                  ) >= @consecutiveFailures@
                  unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                    <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) >= @consecutiveFailures@) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) >= @consecutiveFailures@) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) >= @consecutiveFailures@) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) >= @consecutiveFailures@) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="consecutive_failures"}[5m])) >= @consecutiveFailures@) or on () vector(0)
                instant: true
                range: false
          for: "@indexerHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is failing repeatedly.
            description: "An indexer on {{ $labels.search_service }} has failed {{ $values.A.Value }} runs in a row.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Worst: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerRunFailed
          title: AzureSearchIndexerRunFailed
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{@selector@}[35m]))
                  ) > 0
                  unless on (cluster, search_service) last_over_time(azure_search_indexers_max_consecutive_failures{@selector@}[35m]) >= @consecutiveFailures@
                  unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                    <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failures_without_retry"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failures_without_retry"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@indexerHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} failed, and will not run again soon.
            description: "On {{ $labels.search_service }}, the number of failed indexers with no run due soon is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Failed: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexerrunfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerError
          title: AzureSearchIndexerError
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_in_error{@selector@}[35m])) > 0
                  unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                    <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="in_error"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="in_error"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="in_error"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="in_error"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="in_error"}[5m])) > 0) or on () vector(0)
                instant: true
                range: false
          for: "@indexerHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} cannot run until it is fixed.
            description: "On {{ $labels.search_service }}, the number of indexers to which Azure gives the status error is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} In error: {{ .Labels.indexer }}{{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }}{{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexererror"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerItemsFailed
          title: AzureSearchIndexerItemsFailed
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (max_over_time(azure_search_indexers_max_failed_items{@selector@}[1h])) >= @failedItems@
                  unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                    <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failed_items"}[1h])) >= @failedItems@) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failed_items"}[1h])) >= @failedItems@) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failed_items"}[1h])) >= @failedItems@) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failed_items"}[1h])) >= @failedItems@) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="failed_items"}[1h])) >= @failedItems@) or on () vector(0)
                instant: true
                range: false
          for: "@indexerHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} left documents out of its index.
            description: "A recent run on {{ $labels.search_service }} succeeded, but could not index some items.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Worst: {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeritemsfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexerOverdue
          title: AzureSearchIndexerOverdue
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  (
                    max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{@selector@}[5m]))
                    or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{@selector@}[35m]))
                  ) >= @overdueMinutes@ * 60
                  unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{@selector@}[1h]) * @outagePercent@ / 100, @outageIndexers@)
                    <= max_over_time(azure_search_indexers_unhealthy{@selector@}[1h])
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="overdue_seconds"}[5m])) >= @overdueMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="overdue_seconds"}[5m])) >= @overdueMinutes@ * 60) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="overdue_seconds"}[5m])) >= @overdueMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="overdue_seconds"}[5m])) >= @overdueMinutes@ * 60) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{@selector@, ranking="overdue_seconds"}[5m])) >= @overdueMinutes@ * 60) or on () vector(0)
                instant: true
                range: false
          for: "@indexerHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: An indexer on {{ $labels.search_service }} is not running on its schedule.
            description: "An indexer on {{ $labels.search_service }} is {{ $values.A.Value | humanizeDuration }} behind schedule.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Furthest behind: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}.@link@ See @dashboardBaseUrl@/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}@/link@{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
            runbook_url: "@runbookBaseUrl@#azuresearchindexeroverdue"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchObjectLimitNearlyFull
          title: AzureSearchObjectLimitNearlyFull
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (
                    last_over_time(azure_search_service_resource_usage{@selector@}[35m])
                    / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0)
                  ) >= @limitPercent@ / 100
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) unless topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) unless topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
          for: "@limitHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: One of the object limits of {{ $labels.search_service }} is nearly full.
            description: "{{ $labels.search_service }} is at {{ $values.A.Value | humanizePercentage }} of its fullest object limit.{{ with $values.list1_item1 }}{{ if .Labels.resource }} Nearly full: {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ with $values.list1_item2 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}.{{ end }}{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchobjectlimitnearlyfull"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchStorageNearlyFull
          title: AzureSearchStorageNearlyFull
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  max by (cluster, search_service) (
                    last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m])
                    / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0)
                  ) >= @limitPercent@ / 100
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) unless topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) unless topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{@selector@}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{@selector@}[35m]) > 0) ) >= @limitPercent@ / 100) or on () vector(0)
                instant: true
                range: false
          for: "@limitHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: One of the storage limits of {{ $labels.search_service }} is nearly full.
            description: "{{ $labels.search_service }} is at {{ $values.A.Value | humanizePercentage }} of its fullest storage limit.{{ with $values.list1_item1 }}{{ if .Labels.resource }} Nearly full: {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ with $values.list1_item2 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}.{{ end }}{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchstoragenearlyfull"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchPollsFailing
          title: AzureSearchPollsFailing
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m])) < time()) >= @manyServices@
                  or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m])) < time())
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
          for: "@pollHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot read a search service.
            description: "No replica of the exporter can read {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }}, so no quota alert can fire.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
            runbook_url: "@runbookBaseUrl@#azuresearchpollsfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchIndexersUnreadable
          title: AzureSearchIndexersUnreadable
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster) (
                    max by (cluster, search_service) (last_over_time(azure_search_poll_failure{@selector@, operation=~"list|status"}[5m]))
                    and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m]) >= time()
                  ) >= @manyServices@
                  or on (cluster) (
                    max by (cluster, search_service) (last_over_time(azure_search_poll_failure{@selector@, operation=~"list|status"}[5m]))
                    and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{@selector@}[5m]) >= time()
                  )
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
          for: "@blindHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot list the indexers, or read some of them.
            description: "Indexers on {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} cannot be read, so the forecast and their alerts may be missing.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
            runbook_url: "@runbookBaseUrl@#azuresearchindexersunreadable"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchForecastMissing
          title: AzureSearchForecastMissing
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster) (
                    min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{@selector@}[5m])) == 1
                    and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[6h])
                  ) >= @manyServices@
                  or on (cluster) (
                    min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{@selector@}[5m])) == 1
                    and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{@selector@}[6h])
                  )
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@blindHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The budget is still read, but no longer forecast.
            description: The forecast for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} has gone, so there will be no early warning. The replica that reads the indexers may be down.
            runbook_url: "@runbookBaseUrl@#azuresearchforecastmissing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchQuotaNotReported
          title: AzureSearchQuotaNotReported
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{@selector@}[5m])) == 0) >= @manyServices@
                  or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{@selector@}[5m])) == 0)
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
          for: "@pollHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: Azure's responses do not report indexer runtime.
            description: The API version used for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} does not report runtime, so no quota alert can fire. Run `azure-search-exporter check`.
            runbook_url: "@runbookBaseUrl@#azuresearchquotanotreported"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchExporterAbsent
          title: AzureSearchExporterAbsent
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: |-
                  count by (cluster) (
                    max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])
                      == ignoring (search_service) group_left ()
                    max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]))
                    unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m])
                    or absent_over_time(azure_search_up{@selector@}[5m])
                      unless on () last_over_time(azure_search_exporter_discovery_up{@selector@}[5m]) == 0
                  )
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster) (1, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m]) )) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster) (2, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m]) )) unless topk by (cluster) (1, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m]) )) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster) (3, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m]) )) unless topk by (cluster) (2, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{@selector@})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{@selector@})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{@selector@}[5m]) )) or on () vector(0)
                instant: true
                range: false
          for: "@absentHoldOffMinutes@m"
          noDataState: OK
          execErrState: Error
          labels:
            severity: warning
          annotations:
            summary: The exporter's metrics are not arriving.
            description: "An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.{{ with $values.list1_item1 }}{{ if .Labels.search_service }} No longer reported: {{ .Labels.search_service }}{{ with $values.list1_item2 }}{{ if .Labels.search_service }}, {{ .Labels.search_service }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.search_service }}, {{ .Labels.search_service }}{{ end }}{{ end }}.{{ end }}{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchexporterabsent"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchExporterReloadFailed
          title: AzureSearchExporterReloadFailed
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: min by (cluster) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0) unless topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster) (3, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0) unless topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
          for: "@pollHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The exporter rejected its new settings.
            description: "An exporter still runs on its previous settings, and would not start with the new ones.{{ with $values.list1_item1 }}{{ if .Labels.instance }} Instance: {{ .Labels.instance }}{{ with $values.list1_item2 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check --offline`."
            runbook_url: "@runbookBaseUrl@#azuresearchexporterreloadfailed"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchDiscoveryFailing
          title: AzureSearchDiscoveryFailing
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: min by (cluster) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0) unless topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster) (3, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0) unless topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{@selector@}[5m])) == 0) or on () vector(0)
                instant: true
                range: false
          for: "@pollHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot discover search services.
            description: "Discovery fails, so services that the exporter has not found yet are not monitored.{{ with $values.list1_item1 }}{{ if .Labels.instance }} Instance: {{ .Labels.instance }}{{ with $values.list1_item2 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
            runbook_url: "@runbookBaseUrl@#azuresearchdiscoveryfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
        - uid: AzureSearchHistoryFailing
          title: AzureSearchHistoryFailing
          condition: B
          data:
            - refId: A
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: A
                expr: max by (cluster) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))
                instant: true
                range: false
            - refId: B
              datasourceUid: __expr__
              relativeTimeRange:
                from: 0
                to: 0
              model:
                refId: B
                type: math
                expression: is_number($A)
            - refId: list1_item1
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item1
                expr: topk by (cluster) (1, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item2
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item2
                expr: topk by (cluster) (2, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))) unless topk by (cluster) (1, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
            - refId: list1_item3
              datasourceUid: "@datasourceUid@"
              relativeTimeRange:
                from: 600
                to: 0
              model:
                refId: list1_item3
                expr: topk by (cluster) (3, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))) unless topk by (cluster) (2, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{@selector@}[5m]))) or on () vector(0)
                instant: true
                range: false
          for: "@pollHoldOffMinutes@m"
          noDataState: OK
          execErrState: KeepLast
          labels:
            severity: warning
          annotations:
            summary: The exporter cannot use its history store.
            description: "An exporter is not recording history, so usage reports get a gap and a restart loses state.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }}"
            runbook_url: "@runbookBaseUrl@#azuresearchhistoryfailing"
            dashboard_url: "@dashboardBaseUrl@/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
