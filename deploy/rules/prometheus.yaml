# Generated from tools/src/rules by `npm run rules`. See docs/alerts.md.
groups:
  - name: azure-search-quota
    rules:
      # The exporter predicts exhaustion today, and no replica has seen it yet.
      # The value is the predicted time.
      - alert: AzureSearchQuotaAtRisk
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[35m]))
          ) > time() - time() % 86400
          unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[5m]) == 0
          and on () vector(time() % 86400) >= 20 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} is expected to run out of indexer runtime today."
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="projected_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Expected to use the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
      # Like AzureSearchQuotaAtRisk, when the predicted time is near and long before the reset.
      - alert: AzureSearchQuotaRunningOut
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[35m]))
          ) > time() - time() % 86400
            <= time() + 120 * 60
            <= time() - time() % 86400 + 86400 - 120 * 60
          unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[5m]) == 0
          and on () vector(time() % 86400) >= 20 * 60
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} is about to run out of indexer runtime, long before the reset."
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="projected_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Expected to use the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
      # Replaces AzureSearchQuotaRunningOut where there is no forecast.
      # The value is when a nearly spent budget runs out at the rate of the past hour.
      - alert: AzureSearchQuotaBurningFast
        expr: |-
          time() + 3600 / (
            max by (cluster, search_service) (max_over_time(azure_search_service_runtime_remaining_seconds[1h]))
            / (
              min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds[5m])) > 0
              < (100 - 90) / 100 * max by (cluster, search_service) (
                last_over_time(azure_search_service_runtime_budget_seconds[35m])
                or max_over_time(azure_search_service_runtime_remaining_seconds[1d])
              )
            ) - 1
          )
            <= time() + 120 * 60
            <= time() - time() % 86400 + 86400 - 120 * 60
          unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds[35m])
          and on () vector(time() % 86400) >= 20 * 60
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} has little indexer runtime left and is using it fast, long before the reset."
          description: At the rate of the past hour, {{ $labels.search_service }} runs out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.
      # Little runtime is left, and the service is not at risk.
      # The subquery stops updating at the cutoff, so that late usage neither raises nor resolves the alert.
      - alert: AzureSearchQuotaNearlySpent
        expr: |-
          min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds[35m])) > 0
          and min by (cluster, search_service) (
            last_over_time((
              azure_search_service_runtime_remaining_seconds
              and on () vector(time() % 86400) <= 86400 - 180 * 60
            )[180m:1m])
          )
          < (100 - 90) / 100 * max by (cluster, search_service) (
            last_over_time(azure_search_service_runtime_budget_seconds[35m])
            or max_over_time(azure_search_service_runtime_remaining_seconds[1d])
          )
          unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds[35m]) > 0
          and on () vector(time() % 86400) >= 20 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} has used nearly all its indexer runtime, with much of the day left."
          description: '{{ $labels.search_service }} runs out of indexer runtime after {{ $value | humanizeDuration }} more of indexing, counted over all its indexers. Every indexer then stops until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }}` for a forecast.'
      # The budget ran out today, long before the reset.
      # The value is when it ran out.
      - alert: AzureSearchQuotaExhausted
        expr: |-
          min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds[1d]) >= time() - time() % 86400)
            <= time() - time() % 86400 + 86400 - 120 * 60
          and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[35m]) == 0
          and on () vector(time() % 86400) >= 20 * 60
        for: 0m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} has no indexer runtime left, and indexing has stopped."
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
      # The budget ran out today, shortly before the reset.
      # The value is when it ran out.
      - alert: AzureSearchQuotaExhaustedNearReset
        expr: |-
          min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds[1d]) >= time() - time() % 86400)
            > time() - time() % 86400 + 86400 - 120 * 60
          and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[35m]) == 0
          and on () vector(time() % 86400) >= 20 * 60
        for: 0m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} has no indexer runtime left, but the reset is near."
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Cause: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="excess_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Indexers above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds{cluster=%[1]q, search_service=%[2]q}) >= 60, 60)))` $labels.cluster $labels.search_service | query }} Tenants above their usual runtime: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking="used_seconds"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Used the most today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
      # Counts the days that ended with no runtime left.
      # The subquery's daily steps align to midnight UTC.
      - alert: AzureSearchQuotaOftenExhausted
        expr: |-
          count_over_time((min by (cluster, search_service) (min_over_time(azure_search_service_runtime_remaining_seconds[3h])) == 0)[7d:1d]) >= 3
          and on (cluster, search_service) last_over_time(azure_search_up[35m])
        for: 0m
        labels:
          severity: info
        annotations:
          summary: The indexers of {{ $labels.search_service }} do not fit its daily runtime budget.
          description: "{{ $labels.search_service }} ran out of indexer runtime on {{ $value }} of the last 7 days. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit."
      # Counts the indexers that an enforcing guard has postponed.
      # A dry run raises no alert.
      - alert: AzureSearchGuardActed
        expr: |-
          max by (cluster, search_service) (
            last_over_time(azure_search_guard_postponed_indexers[5m])
            and ignoring (mode) last_over_time(azure_search_guard_mode{mode="enforce"}[5m]) == 1
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The guard has postponed indexers on {{ $labels.search_service }}.
          description: To protect the quota of {{ $labels.search_service }}, the guard has postponed {{ $value }} of its indexers until after 00:00 UTC. The exporter's status page lists them.
      # The guard's updates of indexer schedules fail.
      - alert: AzureSearchGuardCannotWrite
        expr: max by (cluster, search_service) (last_over_time(azure_search_guard_write_failure[5m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The guard cannot postpone indexers on {{ $labels.search_service }}.
          description: 'The guard cannot change schedules on {{ $labels.search_service }}, so it does not protect the quota.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure{cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check --write-access --service {{ $labels.search_service }}`.'
      # Counts the postponed indexers that still run on their schedule.
      - alert: AzureSearchGuardIneffective
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers[35m]))
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Postponed indexers on {{ $labels.search_service }} still run.
          description: On {{ $labels.search_service }}, the number of postponed indexers that still run on schedule is {{ $value }}, so postponing saves less runtime than expected.
  - name: azure-search-indexers
    interval: 2m
    rules:
      # Counts the indexers far above their usual runtime, unless a quota alert names them.
      # Earlier in the day, the lookback would include yesterday's values.
      - alert: AzureSearchIndexerRuntimeSpike
        expr: |-
          count by (cluster, search_service) (
            max by (cluster, search_service, indexer) (
              last_over_time(azure_search_indexer_runtime_used_seconds[35m]) >= 60 * 60
              and last_over_time(azure_search_indexer_runtime_spike_ratio[35m]) > 3
            )
          )
          unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[35m]) == 1
          and on () vector(time() % 86400) >= 35 * 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is using far more runtime than it usually does.
          description: "On {{ $labels.search_service }}, the number of indexers heading for more than 3 times their usual daily runtime is {{ $value }}.{{ with printf `sort_desc(topk(3, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{cluster=%[1]q, search_service=%[2]q}[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{cluster=%[1]q, search_service=%[2]q}[2m]) > 3 ))))` $labels.cluster $labels.search_service | query }} Used today: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # A long run on a tier with a quota, unless a spike or a quota alert covers it.
      # The value is its age.
      - alert: AzureSearchIndexerRunNearCap
        expr: |-
          max by (cluster, search_service) (last_over_time(azure_search_indexers_max_run_seconds[5m])) >= 90 * 60
          and on (cluster, search_service) last_over_time(azure_search_service_runtime_quota_applies[5m]) == 1
          unless on (cluster, search_service) (
            last_over_time(azure_search_indexer_runtime_used_seconds[5m]) >= 60 * 60
            and last_over_time(azure_search_indexer_runtime_spike_ratio[5m]) > 3
          )
          unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[35m]) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An indexer run on {{ $labels.search_service }} is near the two-hour cap.
          description: "A run on {{ $labels.search_service }} has lasted {{ $value | humanizeDuration }}. Azure stops a run after two hours.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"run_seconds\"}[5m])) >= 90 * 60))` $labels.cluster $labels.search_service | query }} Longest: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # Counts the runs that are still in progress after Azure should have stopped them, on any tier.
      - alert: AzureSearchIndexerStuck
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck[35m]))
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An indexer run on {{ $labels.search_service }} is stuck.
          description: "On {{ $labels.search_service }}, the number of runs that have outlasted Azure's time limit is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"stuck_seconds\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Longest: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # Counts the failed and overdue indexers.
      # The threshold halves for an hour once it is reached, so that a slow recovery stays one alert.
      - alert: AzureSearchIndexerOutage
        expr: |-
          max by (cluster, search_service) (
            last_over_time(azure_search_indexers_unhealthy[35m]) >=
            (clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
              <= max_over_time(azure_search_indexers_unhealthy[1h])) / 2
          )
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: Many indexers on {{ $labels.search_service }} are failing or not starting, so they probably share a cause.
          description: "On {{ $labels.search_service }}, the number of indexers whose last run failed or that are overdue is {{ $value }}. The quota is not the cause.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"consecutive_failures\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Failed most often: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # The longest series of failed runs of an enabled indexer, outside an outage.
      - alert: AzureSearchIndexerFailing
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures[35m]))
          ) >= 3
          unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
            <= max_over_time(azure_search_indexers_unhealthy[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is failing repeatedly.
          description: "An indexer on {{ $labels.search_service }} has failed {{ $value }} runs in a row.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"consecutive_failures\"}[5m])) >= 3))` $labels.cluster $labels.search_service | query }} Worst: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # Counts the failed indexers that run too rarely for AzureSearchIndexerFailing, unless that alert applies.
      - alert: AzureSearchIndexerRunFailed
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry[35m]))
          ) > 0
          unless on (cluster, search_service) last_over_time(azure_search_indexers_max_consecutive_failures[35m]) >= 3
          unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
            <= max_over_time(azure_search_indexers_unhealthy[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} failed, and will not run again soon.
          description: "On {{ $labels.search_service }}, the number of failed indexers with no run due soon is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"failures_without_retry\"}[5m])) > 0))` $labels.cluster $labels.search_service | query }} Failed: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # Counts the enabled indexers whose status is `error`, outside an outage.
      - alert: AzureSearchIndexerError
        expr: |-
          max by (cluster, search_service) (last_over_time(azure_search_indexers_in_error[35m])) > 0
          unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
            <= max_over_time(azure_search_indexers_unhealthy[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} cannot run until it is fixed.
          description: "On {{ $labels.search_service }}, the number of indexers to which Azure gives the status error is {{ $value }}.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"in_error\"}[5m])) > 0))` $labels.cluster $labels.search_service | query | sortByLabel \"indexer\" }} In error: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }}{{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # The most items that a successful run left out, over an hour because the next run replaces the value.
      - alert: AzureSearchIndexerItemsFailed
        expr: |-
          max by (cluster, search_service) (max_over_time(azure_search_indexers_max_failed_items[1h])) >= 1
          unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
            <= max_over_time(azure_search_indexers_unhealthy[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} left documents out of its index.
          description: "A recent run on {{ $labels.search_service }} succeeded, but could not index some items.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"failed_items\"}[1h])) >= 1))` $labels.cluster $labels.search_service | query }} Worst: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
      # The longest time since a missed slot, among the indexers that have not failed, outside an outage.
      - alert: AzureSearchIndexerOverdue
        expr: |-
          (
            max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds[5m]))
            or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds[35m]))
          ) >= 30 * 60
          unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
            <= max_over_time(azure_search_indexers_unhealthy[1h])
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is not running on its schedule.
          description: "An indexer on {{ $labels.search_service }} is {{ $value | humanizeDuration }} behind schedule.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{cluster=%[1]q, search_service=%[2]q, ranking=\"overdue_seconds\"}[5m])) >= 30 * 60))` $labels.cluster $labels.search_service | query }} Furthest behind: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}.{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
  - name: azure-search-service
    rules:
      # The highest utilization among the object limits.
      - alert: AzureSearchObjectLimitNearlyFull
        expr: |-
          max by (cluster, search_service) (
            last_over_time(azure_search_service_resource_usage[35m])
            / (last_over_time(azure_search_service_resource_limit[35m]) > 0)
          ) >= 90 / 100
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: One of the object limits of {{ $labels.search_service }} is nearly full.
          description: "{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest object limit.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage{cluster=%[1]q, search_service=%[2]q}[35m]) / (last_over_time(azure_search_service_resource_limit{cluster=%[1]q, search_service=%[2]q}[35m]) > 0) ) >= 90 / 100))` $labels.cluster $labels.search_service | query }} Nearly full: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}.{{ end }}"
      # The highest utilization among the storage limits.
      - alert: AzureSearchStorageNearlyFull
        expr: |-
          max by (cluster, search_service) (
            last_over_time(azure_search_service_resource_usage_bytes[35m])
            / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0)
          ) >= 90 / 100
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: One of the storage limits of {{ $labels.search_service }} is nearly full.
          description: "{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest storage limit.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes{cluster=%[1]q, search_service=%[2]q}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{cluster=%[1]q, search_service=%[2]q}[35m]) > 0) ) >= 90 / 100))` $labels.cluster $labels.search_service | query }} Nearly full: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}.{{ end }}"
      # Every replica's last poll failed or is overdue.
      # Many affected services become one alert, whose value is their number.
      - alert: AzureSearchPollsFailing
        expr: |-
          count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds[5m])) < time()) >= 4
          or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds[5m])) < time())
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot read a search service.
          description: 'No replica of the exporter can read {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }}, so no quota alert can fire.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
      # Polls succeed, but list or status requests fail.
      # Many affected services become one alert, whose value is their number.
      - alert: AzureSearchIndexersUnreadable
        expr: |-
          count by (cluster) (
            max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status"}[5m]))
            and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds[5m]) >= time()
          ) >= 4
          or on (cluster) (
            max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status"}[5m]))
            and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds[5m]) >= time()
          )
        for: 45m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot list the indexers, or read some of them.
          description: 'Indexers on {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} cannot be read, so the forecast and their alerts may be missing.{{ with printf `sort_desc(topk(3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure{cluster=%[1]q, search_service=%[2]q}[5m]))))` $labels.cluster $labels.search_service | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
      # No replica has a forecast, although one had recently.
      # Many affected services become one alert, whose value is their number.
      - alert: AzureSearchForecastMissing
        expr: |-
          count by (cluster) (
            min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing[5m])) == 1
            and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[6h])
          ) >= 4
          or on (cluster) (
            min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing[5m])) == 1
            and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[6h])
          )
        for: 45m
        labels:
          severity: warning
        annotations:
          summary: The budget is still read, but no longer forecast.
          description: The forecast for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} has gone, so there will be no early warning. The replica that reads the indexers may be down.
      # No replica's API version reports runtime.
      # Many affected services become one alert, whose value is their number.
      - alert: AzureSearchQuotaNotReported
        expr: |-
          count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported[5m])) == 0) >= 4
          or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported[5m])) == 0)
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: Azure's responses do not report indexer runtime.
          description: The API version used for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} does not report runtime, so no quota alert can fire. Run `azure-search-exporter check`.
      # Counts the services that a stopped replica reported in its last scrape and no other replica reports now.
      # Also fires if there is no service at all, unless discovery is failing.
      - alert: AzureSearchExporterAbsent
        expr: |-
          count by (cluster) (
            max_over_time(timestamp(azure_search_up)[6h:5m])
              == ignoring (search_service) group_left ()
            max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m]))
            unless on (cluster, search_service) last_over_time(azure_search_up[5m])
            or absent_over_time(azure_search_up[5m])
              unless on () last_over_time(azure_search_exporter_discovery_up[5m]) == 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The exporter's metrics are not arriving.
          description: 'An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.{{ with printf `sort_desc(topk(3, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up{cluster=%[1]q})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{cluster=%[1]q})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{cluster=%[1]q}[5m]) )))` $labels.cluster | query | sortByLabel "search_service" }} No longer reported: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.search_service }}{{ end }}.{{ end }}'
      # A replica rejected its new settings.
      - alert: AzureSearchExporterReloadFailed
        expr: min by (cluster) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The exporter rejected its new settings.
          description: 'An exporter still runs on its previous settings, and would not start with the new ones.{{ with printf `sort_desc(topk(3, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful{cluster=%[1]q}[5m])) == 0))` $labels.cluster | query | sortByLabel "instance" }} Instance: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.instance }}{{ end }}.{{ end }} Run `azure-search-exporter check --offline`.'
      # A replica cannot list a subscription or resource group.
      - alert: AzureSearchDiscoveryFailing
        expr: min by (cluster) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot discover search services.
          description: 'Discovery fails, so services that the exporter has not found yet are not monitored.{{ with printf `sort_desc(topk(3, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up{cluster=%[1]q}[5m])) == 0))` $labels.cluster | query | sortByLabel "instance" }} Instance: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.instance }}{{ end }}.{{ end }} Run `azure-search-exporter check`.'
      # A replica cannot read or write its history store.
      - alert: AzureSearchHistoryFailing
        expr: max by (cluster) (last_over_time(azure_search_exporter_history_failure[5m]))
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot use its history store.
          description: 'An exporter is not recording history, so usage reports get a gap and a restart loses state.{{ with printf `sort_desc(topk(3, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure{cluster=%[1]q}[5m]))))` $labels.cluster | query | sortByLabel "reason" }} Reason: {{ range $i, $_ := . }}{{ if $i }}, {{ end }}{{ .Labels.reason }}{{ end }}.{{ end }}'
