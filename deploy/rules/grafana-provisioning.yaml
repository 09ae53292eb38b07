# Generated from tools/src/rules by `npm run rules`. See docs/alerts.md.
apiVersion: 1
groups:
  - orgId: 1
    name: azure-search-exporter
    folder: Azure AI Search
    interval: 1m
    rules:
      # The exporter predicts exhaustion today, and no replica has seen it yet.
      # The value is the predicted time.
      - uid: AzureSearchQuotaAtRisk
        title: AzureSearchQuotaAtRisk
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[35m]))
                ) > time() - time() % 86400
                unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[5m]) == 0
                and on () vector(time() % 86400) >= 20 * 60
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} is expected to run out of indexer runtime today."
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Expected to use the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Like AzureSearchQuotaAtRisk, when the predicted time is near and long before the reset.
      - uid: AzureSearchQuotaRunningOut
        title: AzureSearchQuotaRunningOut
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds[35m]))
                ) > time() - time() % 86400
                  <= time() + 120 * 60
                  <= time() - time() % 86400 + 86400 - 120 * 60
                unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[5m]) == 0
                and on () vector(time() % 86400) >= 20 * 60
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="projected_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} is about to run out of indexer runtime, long before the reset."
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Expected to use the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Replaces AzureSearchQuotaRunningOut where there is no forecast.
      # The value is when a nearly spent budget runs out at the rate of the past hour.
      - uid: AzureSearchQuotaBurningFast
        title: AzureSearchQuotaBurningFast
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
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
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} has little indexer runtime left and is using it fast, long before the reset."
          description: At the rate of the past hour, {{ $labels.search_service }} runs out of indexer runtime at {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Little runtime is left, and the service is not at risk.
      # The subquery stops updating at the cutoff, so that late usage neither raises nor resolves the alert.
      - uid: AzureSearchQuotaNearlySpent
        title: AzureSearchQuotaNearlySpent
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} has used nearly all its indexer runtime, with much of the day left."
          description: "{{ $labels.search_service }} runs out of indexer runtime after {{ $values.A.Value | humanizeDuration }} more of indexing, counted over all its indexers. Every indexer then stops until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }}` for a forecast."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The budget ran out today, long before the reset.
      # The value is when it ran out.
      - uid: AzureSearchQuotaExhausted
        title: AzureSearchQuotaExhausted
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds[1d]) >= time() - time() % 86400)
                  <= time() - time() % 86400 + 86400 - 120 * 60
                and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[35m]) == 0
                and on () vector(time() % 86400) >= 20 * 60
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 0m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.search_service }} has no indexer runtime left, and indexing has stopped."
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The budget ran out today, shortly before the reset.
      # The value is when it ran out.
      - uid: AzureSearchQuotaExhaustedNearReset
        title: AzureSearchQuotaExhaustedNearReset
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds[1d]) >= time() - time() % 86400)
                  > time() - time() % 86400 + 86400 - 120 * 60
                and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds[35m]) == 0
                and on () vector(time() % 86400) >= 20 * 60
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, cause) (azure_search_service_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list2_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list2_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="excess_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list3_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list3_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, tenant) (azure_search_tenant_runtime_excess_seconds) >= 60, 60)) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item1
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list4_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list4_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="used_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 0m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.search_service }} has no indexer runtime left, but the reset is near."
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $values.A.Value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC.{{ with $values.list1_item1 }}{{ if .Labels.cause }} Cause: {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.cause }}, {{ .Labels.cause }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list2_item1 }}{{ if .Labels.indexer }} Indexers above their usual runtime: {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ with $values.list2_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list2_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list3_item1 }}{{ if .Labels.tenant }} Tenants above their usual runtime: {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ with $values.list3_item2 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list3_item3 }}{{ if .Labels.tenant }}, {{ .Labels.tenant }} (+{{ .Value | humanizeDuration }}){{ end }}{{ end }}.{{ end }}{{ end }}{{ with $values.list4_item1 }}{{ if .Labels.indexer }} Used the most today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list4_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list4_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the days that ended with no runtime left.
      # The subquery's daily steps align to midnight UTC.
      - uid: AzureSearchQuotaOftenExhausted
        title: AzureSearchQuotaOftenExhausted
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count_over_time((min by (cluster, search_service) (min_over_time(azure_search_service_runtime_remaining_seconds[3h])) == 0)[7d:1d]) >= 3
                and on (cluster, search_service) last_over_time(azure_search_up[35m])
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
        for: 0m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: info
        annotations:
          summary: The indexers of {{ $labels.search_service }} do not fit its daily runtime budget.
          description: "{{ $labels.search_service }} ran out of indexer runtime on {{ $values.A.Value }} of the last 7 days. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the indexers that an enforcing guard has postponed.
      # A dry run raises no alert.
      - uid: AzureSearchGuardActed
        title: AzureSearchGuardActed
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (
                  last_over_time(azure_search_guard_postponed_indexers[5m])
                  and ignoring (mode) last_over_time(azure_search_guard_mode{mode="enforce"}[5m]) == 1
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
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The guard has postponed indexers on {{ $labels.search_service }}.
          description: To protect the quota of {{ $labels.search_service }}, the guard has postponed {{ $values.A.Value }} of its indexers until after 00:00 UTC. The exporter's status page lists them.
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The guard's updates of indexer schedules fail.
      - uid: AzureSearchGuardCannotWrite
        title: AzureSearchGuardCannotWrite
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: max by (cluster, search_service) (last_over_time(azure_search_guard_write_failure[5m]))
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_guard_write_failure[5m]))) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The guard cannot postpone indexers on {{ $labels.search_service }}.
          description: "The guard cannot change schedules on {{ $labels.search_service }}, so it does not protect the quota.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check --write-access --service {{ $labels.search_service }}`."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the postponed indexers that still run on their schedule.
      - uid: AzureSearchGuardIneffective
        title: AzureSearchGuardIneffective
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers[35m]))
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
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: Postponed indexers on {{ $labels.search_service }} still run.
          description: On {{ $labels.search_service }}, the number of postponed indexers that still run on schedule is {{ $values.A.Value }}, so postponing saves less runtime than expected.
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the indexers far above their usual runtime, unless a quota alert names them.
      # Earlier in the day, the lookback would include yesterday's values.
      - uid: AzureSearchIndexerRuntimeSpike
        title: AzureSearchIndexerRuntimeSpike
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster, search_service) (
                  max by (cluster, search_service, indexer) (
                    last_over_time(azure_search_indexer_runtime_used_seconds[35m]) >= 60 * 60
                    and last_over_time(azure_search_indexer_runtime_spike_ratio[35m]) > 3
                  )
                )
                unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[35m]) == 1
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio[2m]) > 3 ))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio[2m]) > 3 ))) unless topk by (cluster, search_service) (1, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio[2m]) > 3 ))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio[2m]) > 3 ))) unless topk by (cluster, search_service) (2, round(max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds[2m]) >= 60 * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio[2m]) > 3 ))) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is using far more runtime than it usually does.
          description: "On {{ $labels.search_service }}, the number of indexers heading for more than 3 times their usual daily runtime is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Used today: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # A long run on a tier with a quota, unless a spike or a quota alert covers it.
      # The value is its age.
      - uid: AzureSearchIndexerRunNearCap
        title: AzureSearchIndexerRunNearCap
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (last_over_time(azure_search_indexers_max_run_seconds[5m])) >= 90 * 60
                and on (cluster, search_service) last_over_time(azure_search_service_runtime_quota_applies[5m]) == 1
                unless on (cluster, search_service) (
                  last_over_time(azure_search_indexer_runtime_used_seconds[5m]) >= 60 * 60
                  and last_over_time(azure_search_indexer_runtime_spike_ratio[5m]) > 3
                )
                unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[35m]) == 1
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="run_seconds"}[5m])) >= 90 * 60) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="run_seconds"}[5m])) >= 90 * 60) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="run_seconds"}[5m])) >= 90 * 60) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="run_seconds"}[5m])) >= 90 * 60) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="run_seconds"}[5m])) >= 90 * 60) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer run on {{ $labels.search_service }} is near the two-hour cap.
          description: "A run on {{ $labels.search_service }} has lasted {{ $values.A.Value | humanizeDuration }}. Azure stops a run after two hours.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Longest: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the runs that are still in progress after Azure should have stopped them, on any tier.
      - uid: AzureSearchIndexerStuck
        title: AzureSearchIndexerStuck
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck[35m]))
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="stuck_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="stuck_seconds"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="stuck_seconds"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 5m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer run on {{ $labels.search_service }} is stuck.
          description: "On {{ $labels.search_service }}, the number of runs that have outlasted Azure's time limit is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Longest: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the failed and overdue indexers.
      # The threshold halves for an hour once it is reached, so that a slow recovery stays one alert.
      - uid: AzureSearchIndexerOutage
        title: AzureSearchIndexerOutage
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (
                  last_over_time(azure_search_indexers_unhealthy[35m]) >=
                  (clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                    <= max_over_time(azure_search_indexers_unhealthy[1h])) / 2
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: Many indexers on {{ $labels.search_service }} are failing or not starting, so they probably share a cause.
          description: "On {{ $labels.search_service }}, the number of indexers whose last run failed or that are overdue is {{ $values.A.Value }}. The quota is not the cause.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Failed most often: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The longest series of failed runs of an enabled indexer, outside an outage.
      - uid: AzureSearchIndexerFailing
        title: AzureSearchIndexerFailing
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures[35m]))
                ) >= 3
                unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                  <= max_over_time(azure_search_indexers_unhealthy[1h])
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) >= 3) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) >= 3) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) >= 3) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) >= 3) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="consecutive_failures"}[5m])) >= 3) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is failing repeatedly.
          description: "An indexer on {{ $labels.search_service }} has failed {{ $values.A.Value }} runs in a row.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Worst: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the failed indexers that run too rarely for AzureSearchIndexerFailing, unless that alert applies.
      - uid: AzureSearchIndexerRunFailed
        title: AzureSearchIndexerRunFailed
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry[35m]))
                ) > 0
                unless on (cluster, search_service) last_over_time(azure_search_indexers_max_consecutive_failures[35m]) >= 3
                unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                  <= max_over_time(azure_search_indexers_unhealthy[1h])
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failures_without_retry"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failures_without_retry"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failures_without_retry"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} failed, and will not run again soon.
          description: "On {{ $labels.search_service }}, the number of failed indexers with no run due soon is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Failed: {{ .Labels.indexer }} ({{ .Value }} in a row){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value }} in a row){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the enabled indexers whose status is `error`, outside an outage.
      - uid: AzureSearchIndexerError
        title: AzureSearchIndexerError
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (last_over_time(azure_search_indexers_in_error[35m])) > 0
                unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                  <= max_over_time(azure_search_indexers_unhealthy[1h])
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="in_error"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="in_error"}[5m])) > 0) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="in_error"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="in_error"}[5m])) > 0) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="in_error"}[5m])) > 0) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} cannot run until it is fixed.
          description: "On {{ $labels.search_service }}, the number of indexers to which Azure gives the status error is {{ $values.A.Value }}.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} In error: {{ .Labels.indexer }}{{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }}{{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The most items that a successful run left out, over an hour because the next run replaces the value.
      - uid: AzureSearchIndexerItemsFailed
        title: AzureSearchIndexerItemsFailed
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (max_over_time(azure_search_indexers_max_failed_items[1h])) >= 1
                unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                  <= max_over_time(azure_search_indexers_unhealthy[1h])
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failed_items"}[1h])) >= 1) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failed_items"}[1h])) >= 1) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failed_items"}[1h])) >= 1) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failed_items"}[1h])) >= 1) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="failed_items"}[1h])) >= 1) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} left documents out of its index.
          description: "A recent run on {{ $labels.search_service }} succeeded, but could not index some items.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Worst: {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | printf \"%.0f\" }} failed){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The longest time since a missed slot, among the indexers that have not failed, outside an outage.
      - uid: AzureSearchIndexerOverdue
        title: AzureSearchIndexerOverdue
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                (
                  max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds[5m]))
                  or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds[35m]))
                ) >= 30 * 60
                unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled[1h]) * 10 / 100, 5)
                  <= max_over_time(azure_search_indexers_unhealthy[1h])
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="overdue_seconds"}[5m])) >= 30 * 60) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="overdue_seconds"}[5m])) >= 30 * 60) unless topk by (cluster, search_service) (1, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="overdue_seconds"}[5m])) >= 30 * 60) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="overdue_seconds"}[5m])) >= 30 * 60) unless topk by (cluster, search_service) (2, max by (cluster, search_service, indexer) (last_over_time(azure_search_top_indexer{ranking="overdue_seconds"}[5m])) >= 30 * 60) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: An indexer on {{ $labels.search_service }} is not running on its schedule.
          description: "An indexer on {{ $labels.search_service }} is {{ $values.A.Value | humanizeDuration }} behind schedule.{{ with $values.list1_item1 }}{{ if .Labels.indexer }} Furthest behind: {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ with $values.list1_item2 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.indexer }}, {{ .Labels.indexer }} ({{ .Value | humanizeDuration }}){{ end }}{{ end }}. See {{ reReplaceAll `/$` `` externalURL }}/d/azure-search-indexer?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}&var-indexer={{ .Labels.indexer | urlquery }}{{ end }}{{ end }} Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer's runs and error class."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The highest utilization among the object limits.
      - uid: AzureSearchObjectLimitNearlyFull
        title: AzureSearchObjectLimitNearlyFull
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (
                  last_over_time(azure_search_service_resource_usage[35m])
                  / (last_over_time(azure_search_service_resource_limit[35m]) > 0)
                ) >= 90 / 100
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage[35m]) / (last_over_time(azure_search_service_resource_limit[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage[35m]) / (last_over_time(azure_search_service_resource_limit[35m]) > 0) ) >= 90 / 100) unless topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage[35m]) / (last_over_time(azure_search_service_resource_limit[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage[35m]) / (last_over_time(azure_search_service_resource_limit[35m]) > 0) ) >= 90 / 100) unless topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage[35m]) / (last_over_time(azure_search_service_resource_limit[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: One of the object limits of {{ $labels.search_service }} is nearly full.
          description: "{{ $labels.search_service }} is at {{ $values.A.Value | humanizePercentage }} of its fullest object limit.{{ with $values.list1_item1 }}{{ if .Labels.resource }} Nearly full: {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ with $values.list1_item2 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}.{{ end }}{{ end }}"
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # The highest utilization among the storage limits.
      - uid: AzureSearchStorageNearlyFull
        title: AzureSearchStorageNearlyFull
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                max by (cluster, search_service) (
                  last_over_time(azure_search_service_resource_usage_bytes[35m])
                  / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0)
                ) >= 90 / 100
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes[35m]) / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes[35m]) / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0) ) >= 90 / 100) unless topk by (cluster, search_service) (1, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes[35m]) / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes[35m]) / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0) ) >= 90 / 100) unless topk by (cluster, search_service) (2, max by (cluster, search_service, resource) ( last_over_time(azure_search_service_resource_usage_bytes[35m]) / (last_over_time(azure_search_service_resource_limit_bytes[35m]) > 0) ) >= 90 / 100) or on () vector(0)
              instant: true
              range: false
        for: 30m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: One of the storage limits of {{ $labels.search_service }} is nearly full.
          description: "{{ $labels.search_service }} is at {{ $values.A.Value | humanizePercentage }} of its fullest storage limit.{{ with $values.list1_item1 }}{{ if .Labels.resource }} Nearly full: {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ with $values.list1_item2 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.resource }}, {{ .Labels.resource }} ({{ .Value | humanizePercentage }}){{ end }}{{ end }}.{{ end }}{{ end }}"
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Every replica's last poll failed or is overdue.
      # Many affected services become one alert, whose value is their number.
      - uid: AzureSearchPollsFailing
        title: AzureSearchPollsFailing
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds[5m])) < time()) >= 4
                or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds[5m])) < time())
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot read a search service.
          description: "No replica of the exporter can read {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }}, so no quota alert can fire.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Polls succeed, but list or status requests fail.
      # Many affected services become one alert, whose value is their number.
      - uid: AzureSearchIndexersUnreadable
        title: AzureSearchIndexersUnreadable
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster) (
                  max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status"}[5m]))
                  and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds[5m]) >= time()
                ) >= 4
                or on (cluster) (
                  max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status"}[5m]))
                  and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds[5m]) >= time()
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) unless topk by (cluster, search_service) (1, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster, search_service) (3, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) unless topk by (cluster, search_service) (2, max by (cluster, search_service, reason) (last_over_time(azure_search_poll_failure[5m]))) or on () vector(0)
              instant: true
              range: false
        for: 45m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot list the indexers, or read some of them.
          description: "Indexers on {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} cannot be read, so the forecast and their alerts may be missing.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # No replica has a forecast, although one had recently.
      # Many affected services become one alert, whose value is their number.
      - uid: AzureSearchForecastMissing
        title: AzureSearchForecastMissing
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster) (
                  min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing[5m])) == 1
                  and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[6h])
                ) >= 4
                or on (cluster) (
                  min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing[5m])) == 1
                  and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk[6h])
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
        for: 45m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The budget is still read, but no longer forecast.
          description: The forecast for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} has gone, so there will be no early warning. The replica that reads the indexers may be down.
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # No replica's API version reports runtime.
      # Many affected services become one alert, whose value is their number.
      - uid: AzureSearchQuotaNotReported
        title: AzureSearchQuotaNotReported
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported[5m])) == 0) >= 4
                or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported[5m])) == 0)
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
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: Azure's responses do not report indexer runtime.
          description: The API version used for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $values.A.Value }} services{{ end }} does not report runtime, so no quota alert can fire. Run `azure-search-exporter check`.
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # Counts the services that a stopped replica reported in its last scrape and no other replica reports now.
      # Also fires if there is no service at all, unless discovery is failing.
      - uid: AzureSearchExporterAbsent
        title: AzureSearchExporterAbsent
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: |-
                count by (cluster) (
                  max_over_time(timestamp(azure_search_up)[6h:5m])
                    == ignoring (search_service) group_left ()
                  max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m]))
                  unless on (cluster, search_service) last_over_time(azure_search_up[5m])
                  or absent_over_time(azure_search_up[5m])
                    unless on () last_over_time(azure_search_exporter_discovery_up[5m]) == 0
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster) (1, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up)[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up[5m]) )) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster) (2, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up)[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up[5m]) )) unless topk by (cluster) (1, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up)[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up[5m]) )) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster) (3, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up)[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up[5m]) )) unless topk by (cluster) (2, group by (cluster, search_service) ( max_over_time(timestamp(azure_search_up)[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up)[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up[5m]) )) or on () vector(0)
              instant: true
              range: false
        for: 10m
        noDataState: OK
        execErrState: Error
        labels:
          severity: warning
        annotations:
          summary: The exporter's metrics are not arriving.
          description: "An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.{{ with $values.list1_item1 }}{{ if .Labels.search_service }} No longer reported: {{ .Labels.search_service }}{{ with $values.list1_item2 }}{{ if .Labels.search_service }}, {{ .Labels.search_service }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.search_service }}, {{ .Labels.search_service }}{{ end }}{{ end }}.{{ end }}{{ end }}"
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # A replica rejected its new settings.
      - uid: AzureSearchExporterReloadFailed
        title: AzureSearchExporterReloadFailed
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: min by (cluster) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0) unless topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster) (3, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0) unless topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_config_last_reload_successful[5m])) == 0) or on () vector(0)
              instant: true
              range: false
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The exporter rejected its new settings.
          description: "An exporter still runs on its previous settings, and would not start with the new ones.{{ with $values.list1_item1 }}{{ if .Labels.instance }} Instance: {{ .Labels.instance }}{{ with $values.list1_item2 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check --offline`."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # A replica cannot list a subscription or resource group.
      - uid: AzureSearchDiscoveryFailing
        title: AzureSearchDiscoveryFailing
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: min by (cluster) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0) unless topk by (cluster) (1, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster) (3, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0) unless topk by (cluster) (2, min by (cluster, instance) (last_over_time(azure_search_exporter_discovery_up[5m])) == 0) or on () vector(0)
              instant: true
              range: false
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot discover search services.
          description: "Discovery fails, so services that the exporter has not found yet are not monitored.{{ with $values.list1_item1 }}{{ if .Labels.instance }} Instance: {{ .Labels.instance }}{{ with $values.list1_item2 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.instance }}, {{ .Labels.instance }}{{ end }}{{ end }}.{{ end }}{{ end }} Run `azure-search-exporter check`."
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
      # A replica cannot read or write its history store.
      - uid: AzureSearchHistoryFailing
        title: AzureSearchHistoryFailing
        condition: B
        data:
          - refId: A
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: A
              expr: max by (cluster) (last_over_time(azure_search_exporter_history_failure[5m]))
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
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item1
              expr: topk by (cluster) (1, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item2
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item2
              expr: topk by (cluster) (2, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure[5m]))) unless topk by (cluster) (1, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure[5m]))) or on () vector(0)
              instant: true
              range: false
          - refId: list1_item3
            datasourceUid: prometheus
            relativeTimeRange:
              from: 600
              to: 0
            model:
              refId: list1_item3
              expr: topk by (cluster) (3, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure[5m]))) unless topk by (cluster) (2, max by (cluster, reason) (last_over_time(azure_search_exporter_history_failure[5m]))) or on () vector(0)
              instant: true
              range: false
        for: 20m
        noDataState: OK
        execErrState: KeepLast
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot use its history store.
          description: "An exporter is not recording history, so usage reports get a gap and a restart loses state.{{ with $values.list1_item1 }}{{ if .Labels.reason }} Reason: {{ .Labels.reason }}{{ with $values.list1_item2 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}{{ with $values.list1_item3 }}{{ if .Labels.reason }}, {{ .Labels.reason }}{{ end }}{{ end }}.{{ end }}{{ end }}"
          dashboard_url: "{{ reReplaceAll `/$` `` externalURL }}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}"
