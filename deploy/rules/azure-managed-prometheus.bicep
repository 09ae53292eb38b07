// Generated from tools/src/rules by `npm run rules`. See docs/alerts.md.

@description('The resource ID of the Azure Monitor workspace that holds the metrics.')
param workspaceId string

@description('The resource ID of the action group to notify.')
param actionGroupId string

@description('The region of that workspace.')
param location string = resourceGroup().location

@description('The name of the quota rule group, and the prefix of the others.')
param name string = 'azure-search-exporter'

@description('Labels to add to every alert, such as a team.')
param alertLabels object = {}

@description('Alerts to switch off.')
@allowed([
  'AzureSearchQuotaAtRisk'
  'AzureSearchQuotaRunningOut'
  'AzureSearchQuotaBurningFast'
  'AzureSearchQuotaNearlySpent'
  'AzureSearchQuotaExhausted'
  'AzureSearchQuotaExhaustedNearReset'
  'AzureSearchQuotaOftenExhausted'
  'AzureSearchGuardActed'
  'AzureSearchGuardCannotWrite'
  'AzureSearchGuardIneffective'
  'AzureSearchIndexerRuntimeSpike'
  'AzureSearchIndexerRunNearCap'
  'AzureSearchIndexerStuck'
  'AzureSearchIndexerOutage'
  'AzureSearchIndexerFailing'
  'AzureSearchIndexerRunFailed'
  'AzureSearchIndexerError'
  'AzureSearchIndexerItemsFailed'
  'AzureSearchIndexerOverdue'
  'AzureSearchObjectLimitNearlyFull'
  'AzureSearchStorageNearlyFull'
  'AzureSearchPollsFailing'
  'AzureSearchIndexersUnreadable'
  'AzureSearchForecastMissing'
  'AzureSearchQuotaNotReported'
  'AzureSearchExporterAbsent'
  'AzureSearchExporterReloadFailed'
  'AzureSearchDiscoveryFailing'
  'AzureSearchHistoryFailing'
])
param disabledAlerts array = []

@description('The address of your copy of docs/runbooks.md.')
param runbookBaseUrl string = ''

@description('Grafana\'s address, with no slash at the end.')
param dashboardBaseUrl string = ''

@description('Label matchers that narrow the rules to some exporters.')
param selector string = ''

@description('Exhaustion this close is near.')
@minValue(1)
@maxValue(1440)
param nearExhaustionMinutes int = 120

@description('Exhaustion this long before the reset will last long.')
@minValue(1)
@maxValue(1440)
param longOutageMinutes int = 120

@description('A budget is nearly spent once more than this is used.')
@minValue(1)
@maxValue(100)
param nearlySpentPercent int = 90

@description('Being nearly spent matters if it happens this long before the reset.')
@minValue(1)
@maxValue(1440)
param nearlySpentLeftMinutes int = 180

@description('This many exhausted days in the last seven is often.')
@minValue(1)
@maxValue(7)
param exhaustedDays int = 3

@description('The start of each window, in which Azure\'s counters may not have been reset yet.')
@minValue(0)
@maxValue(1440)
param resetGraceMinutes int = 20

@description('A spike is more than this many times an indexer\'s usual daily runtime.')
@minValue(1)
@maxValue(1000)
param spikeFactor int = 3

@description('An indexer that has used less than this today has no spike.')
@minValue(1)
@maxValue(1440)
param spikeMinutes int = 60

@description('A run this old is near the two-hour cap.')
@minValue(1)
@maxValue(1440)
param longRunMinutes int = 90

@description('An indexer is failing after this many failed runs in a row.')
@minValue(1)
@maxValue(100000)
param consecutiveFailures int = 3

@description('A run with this many failed items is reported.')
@minValue(1)
@maxValue(100000)
param failedItems int = 1

@description('An indexer is overdue this long after a missed slot.')
@minValue(1)
@maxValue(1440)
param overdueMinutes int = 30

@description('An outage affects at least this share of the enabled indexers.')
@minValue(1)
@maxValue(100)
param outagePercent int = 10

@description('An outage affects at least this many indexers.')
@minValue(1)
@maxValue(100000)
param outageIndexers int = 5

@description('An object or storage limit is nearly full from this share.')
@minValue(1)
@maxValue(100)
param limitPercent int = 90

@description('A polling problem on this many services becomes one alert.')
@minValue(1)
@maxValue(100000)
param manyServices int = 4

@description('Hold-off of the at-risk, running-out, burning-fast and nearly-spent alerts.')
@minValue(0)
@maxValue(1440)
param quotaHoldOffMinutes int = 5

@description('Hold-off of the exhausted alerts.')
@minValue(0)
@maxValue(1440)
param exhaustedHoldOffMinutes int = 0

@description('Hold-off of the spike, long-run and stuck alerts.')
@minValue(0)
@maxValue(1440)
param runtimeHoldOffMinutes int = 5

@description('Hold-off of the outage alert.')
@minValue(0)
@maxValue(1440)
param outageHoldOffMinutes int = 20

@description('Hold-off of the failing, run-failed, error, failed-items and overdue alerts.')
@minValue(0)
@maxValue(1440)
param indexerHoldOffMinutes int = 30

@description('Hold-off of the object and storage alerts.')
@minValue(0)
@maxValue(1440)
param limitHoldOffMinutes int = 30

@description('Hold-off of the polls-failing, quota-not-reported, reload, discovery and history alerts.')
@minValue(0)
@maxValue(1440)
param pollHoldOffMinutes int = 20

@description('Hold-off of the unreadable and forecast-missing alerts.')
@minValue(0)
@maxValue(1440)
param blindHoldOffMinutes int = 45

@description('Hold-off of the guard alerts.')
@minValue(0)
@maxValue(1440)
param guardHoldOffMinutes int = 5

@description('Hold-off of the exporter-absent alert.')
@minValue(0)
@maxValue(1440)
param absentHoldOffMinutes int = 10

var dashboardLink = empty(dashboardBaseUrl) ? {} : { dashboard_url: '${dashboardBaseUrl}/d/{{ if $labels.search_service }}azure-search-service?var-search_service={{ $labels.search_service | urlquery }}{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}{{ else }}azure-search-fleet{{ end }}' }

resource quotaGroup 'Microsoft.AlertsManagement/prometheusRuleGroups@2023-03-01' = {
  name: name
  location: location
  properties: {
    description: 'Azure AI Search alerts: quota.'
    enabled: true
    scopes: [workspaceId]
    interval: 'PT1M'
    rules: [
      // The exporter predicts exhaustion today, and no replica has seen it yet.
      // The value is the predicted time.
      {
        alert: 'AzureSearchQuotaAtRisk'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaAtRisk')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[35m])) ) > time() - time() % 86400 unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[5m]) == 0 and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${quotaHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: '{{ $labels.search_service }} is expected to run out of indexer runtime today.'
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotaatrisk' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Like AzureSearchQuotaAtRisk, when the predicted time is near and long before the reset.
      {
        alert: 'AzureSearchQuotaRunningOut'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaRunningOut')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[35m])) ) > time() - time() % 86400 <= time() + ${nearExhaustionMinutes} * 60 <= time() - time() % 86400 + 86400 - ${longOutageMinutes} * 60 unless on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[5m]) == 0 and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${quotaHoldOffMinutes}M'
        severity: 0
        labels: { ...alertLabels, severity: 'critical' }
        annotations: {
          summary: '{{ $labels.search_service }} is about to run out of indexer runtime, long before the reset.'
          description: '{{ $labels.search_service }} is expected to run out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotarunningout' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Replaces AzureSearchQuotaRunningOut where there is no forecast.
      // The value is when a nearly spent budget runs out at the rate of the past hour.
      {
        alert: 'AzureSearchQuotaBurningFast'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaBurningFast')
        expression: 'time() + 3600 / ( max by (cluster, search_service) (max_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[1h])) / ( min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[5m])) > 0 < (100 - ${nearlySpentPercent}) / 100 * max by (cluster, search_service) ( last_over_time(azure_search_service_runtime_budget_seconds{${selector}}[35m]) or max_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[1d]) ) ) - 1 ) <= time() + ${nearExhaustionMinutes} * 60 <= time() - time() % 86400 + 86400 - ${longOutageMinutes} * 60 unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[35m]) and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${quotaHoldOffMinutes}M'
        severity: 0
        labels: { ...alertLabels, severity: 'critical' }
        annotations: {
          summary: '{{ $labels.search_service }} has little indexer runtime left and is using it fast, long before the reset.'
          description: 'At the rate of the past hour, {{ $labels.search_service }} runs out of indexer runtime at {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter apply --today --service {{ $labels.search_service }}` to see which indexers to postpone.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotaburningfast' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Little runtime is left, and the service is not at risk.
      // The subquery stops updating at the cutoff, so that late usage neither raises nor resolves the alert.
      {
        alert: 'AzureSearchQuotaNearlySpent'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaNearlySpent')
        expression: 'min by (cluster, search_service) (last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[35m])) > 0 and min by (cluster, search_service) ( last_over_time(( azure_search_service_runtime_remaining_seconds{${selector}} and on () vector(time() % 86400) <= 86400 - ${nearlySpentLeftMinutes} * 60 )[${nearlySpentLeftMinutes}m:1m]) ) < (100 - ${nearlySpentPercent}) / 100 * max by (cluster, search_service) ( last_over_time(azure_search_service_runtime_budget_seconds{${selector}}[35m]) or max_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[1d]) ) unless on (cluster, search_service) last_over_time(azure_search_service_at_risk_timestamp_seconds{${selector}}[35m]) > 0 and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${quotaHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: '{{ $labels.search_service }} has used nearly all its indexer runtime, with much of the day left.'
          description: '{{ $labels.search_service }} runs out of indexer runtime after {{ $value | humanizeDuration }} more of indexing, counted over all its indexers. Every indexer then stops until the budget resets at 00:00 UTC. Run `azure-search-exporter status --service {{ $labels.search_service }}` for a forecast.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotanearlyspent' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The budget ran out today, long before the reset.
      // The value is when it ran out.
      {
        alert: 'AzureSearchQuotaExhausted'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaExhausted')
        expression: 'min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{${selector}}[1d]) >= time() - time() % 86400) <= time() - time() % 86400 + 86400 - ${longOutageMinutes} * 60 and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[35m]) == 0 and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${exhaustedHoldOffMinutes}M'
        severity: 0
        labels: { ...alertLabels, severity: 'critical' }
        annotations: {
          summary: '{{ $labels.search_service }} has no indexer runtime left, and indexing has stopped.'
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotaexhausted' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The budget ran out today, shortly before the reset.
      // The value is when it ran out.
      {
        alert: 'AzureSearchQuotaExhaustedNearReset'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaExhaustedNearReset')
        expression: 'min by (cluster, search_service) (last_over_time(azure_search_service_exhausted_timestamp_seconds{${selector}}[1d]) >= time() - time() % 86400) > time() - time() % 86400 + 86400 - ${longOutageMinutes} * 60 and on (cluster, search_service) last_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[35m]) == 0 and on () vector(time() % 86400) >= ${resetGraceMinutes} * 60'
        for: 'PT${exhaustedHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: '{{ $labels.search_service }} has no indexer runtime left, but the reset is near.'
          description: '{{ $labels.search_service }} ran out of indexer runtime by {{ $value | humanizeTimestamp | printf "%.16s UTC" }}. No indexer can run until the budget resets at 00:00 UTC. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotaexhaustednearreset' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the days that ended with no runtime left.
      // The subquery's daily steps align to midnight UTC.
      {
        alert: 'AzureSearchQuotaOftenExhausted'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaOftenExhausted')
        expression: 'count_over_time((min by (cluster, search_service) (min_over_time(azure_search_service_runtime_remaining_seconds{${selector}}[3h])) == 0)[7d:1d]) >= ${exhaustedDays} and on (cluster, search_service) last_over_time(azure_search_up{${selector}}[35m])'
        for: 'PT${exhaustedHoldOffMinutes}M'
        severity: 3
        labels: { ...alertLabels, severity: 'info' }
        annotations: {
          summary: 'The indexers of {{ $labels.search_service }} do not fit its daily runtime budget.'
          description: '{{ $labels.search_service }} ran out of indexer runtime on {{ $value }} of the last 7 days. Run `azure-search-exporter plan --service {{ $labels.search_service }}` for schedules that fit.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotaoftenexhausted' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the indexers that an enforcing guard has postponed.
      // A dry run raises no alert.
      {
        alert: 'AzureSearchGuardActed'
        enabled: !contains(disabledAlerts, 'AzureSearchGuardActed')
        expression: 'max by (cluster, search_service) ( last_over_time(azure_search_guard_postponed_indexers{${selector}}[5m]) and ignoring (mode) last_over_time(azure_search_guard_mode{mode="enforce", ${selector}}[5m]) == 1 ) > 0'
        for: 'PT${guardHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The guard has postponed indexers on {{ $labels.search_service }}.'
          description: 'To protect the quota of {{ $labels.search_service }}, the guard has postponed {{ $value }} of its indexers until after 00:00 UTC. The exporter\'s status page lists them.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchguardacted' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The guard's updates of indexer schedules fail.
      {
        alert: 'AzureSearchGuardCannotWrite'
        enabled: !contains(disabledAlerts, 'AzureSearchGuardCannotWrite')
        expression: 'max by (cluster, search_service) (last_over_time(azure_search_guard_write_failure{${selector}}[5m]))'
        for: 'PT${guardHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The guard cannot postpone indexers on {{ $labels.search_service }}.'
          description: 'The guard cannot change schedules on {{ $labels.search_service }}, so it does not protect the quota. Run `azure-search-exporter check --write-access --service {{ $labels.search_service }}`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchguardcannotwrite' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the postponed indexers that still run on their schedule.
      {
        alert: 'AzureSearchGuardIneffective'
        enabled: !contains(disabledAlerts, 'AzureSearchGuardIneffective')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_guard_ineffective_indexers{${selector}}[35m])) ) > 0'
        for: 'PT${guardHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'Postponed indexers on {{ $labels.search_service }} still run.'
          description: 'On {{ $labels.search_service }}, the number of postponed indexers that still run on schedule is {{ $value }}, so postponing saves less runtime than expected.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchguardineffective' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
    ]
  }
}

resource indexersGroup 'Microsoft.AlertsManagement/prometheusRuleGroups@2023-03-01' = {
  name: '${name}-indexers'
  location: location
  properties: {
    description: 'Azure AI Search alerts: indexers.'
    enabled: true
    scopes: [workspaceId]
    interval: 'PT1M'
    rules: [
      // Counts the indexers far above their usual runtime, unless a quota alert names them.
      // Earlier in the day, the lookback would include yesterday's values.
      {
        alert: 'AzureSearchIndexerRuntimeSpike'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerRuntimeSpike')
        expression: 'count by (cluster, search_service) ( max by (cluster, search_service, indexer) ( last_over_time(azure_search_indexer_runtime_used_seconds{${selector}}[35m]) >= ${spikeMinutes} * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{${selector}}[35m]) > ${spikeFactor} ) ) unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{${selector}}[35m]) == 1 and on () vector(time() % 86400) >= 35 * 60'
        for: 'PT${runtimeHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} is using far more runtime than it usually does.'
          description: 'On {{ $labels.search_service }}, the number of indexers heading for more than ${spikeFactor} times their usual daily runtime is {{ $value }}. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexerruntimespike' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // A long run on a tier with a quota, unless a spike or a quota alert covers it.
      // The value is its age.
      {
        alert: 'AzureSearchIndexerRunNearCap'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerRunNearCap')
        expression: 'max by (cluster, search_service) (last_over_time(azure_search_indexers_max_run_seconds{${selector}}[5m])) >= ${longRunMinutes} * 60 and on (cluster, search_service) last_over_time(azure_search_service_runtime_quota_applies{${selector}}[5m]) == 1 unless on (cluster, search_service) ( last_over_time(azure_search_indexer_runtime_used_seconds{${selector}}[5m]) >= ${spikeMinutes} * 60 and last_over_time(azure_search_indexer_runtime_spike_ratio{${selector}}[5m]) > ${spikeFactor} ) unless on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{${selector}}[35m]) == 1'
        for: 'PT${runtimeHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer run on {{ $labels.search_service }} is near the two-hour cap.'
          description: 'A run on {{ $labels.search_service }} has lasted {{ $value | humanizeDuration }}. Azure stops a run after two hours. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexerrunnearcap' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the runs that are still in progress after Azure should have stopped them, on any tier.
      {
        alert: 'AzureSearchIndexerStuck'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerStuck')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_indexers_stuck{${selector}}[35m])) ) > 0'
        for: 'PT${runtimeHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer run on {{ $labels.search_service }} is stuck.'
          description: 'On {{ $labels.search_service }}, the number of runs that have outlasted Azure\'s time limit is {{ $value }}. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexerstuck' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the failed and overdue indexers.
      // The threshold halves for an hour once it is reached, so that a slow recovery stays one alert.
      {
        alert: 'AzureSearchIndexerOutage'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerOutage')
        expression: 'max by (cluster, search_service) ( last_over_time(azure_search_indexers_unhealthy{${selector}}[35m]) >= (clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])) / 2 )'
        for: 'PT${outageHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'Many indexers on {{ $labels.search_service }} are failing or not starting, so they probably share a cause.'
          description: 'On {{ $labels.search_service }}, the number of indexers whose last run failed or that are overdue is {{ $value }}. The quota is not the cause. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexeroutage' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The longest series of failed runs of an enabled indexer, outside an outage.
      {
        alert: 'AzureSearchIndexerFailing'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerFailing')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_consecutive_failures{${selector}}[35m])) ) >= ${consecutiveFailures} unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])'
        for: 'PT${indexerHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} is failing repeatedly.'
          description: 'An indexer on {{ $labels.search_service }} has failed {{ $value }} runs in a row. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexerfailing' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the failed indexers that run too rarely for AzureSearchIndexerFailing, unless that alert applies.
      {
        alert: 'AzureSearchIndexerRunFailed'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerRunFailed')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_indexers_failed_without_retry{${selector}}[35m])) ) > 0 unless on (cluster, search_service) last_over_time(azure_search_indexers_max_consecutive_failures{${selector}}[35m]) >= ${consecutiveFailures} unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])'
        for: 'PT${indexerHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} failed, and will not run again soon.'
          description: 'On {{ $labels.search_service }}, the number of failed indexers with no run due soon is {{ $value }}. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexerrunfailed' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the enabled indexers whose status is `error`, outside an outage.
      {
        alert: 'AzureSearchIndexerError'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerError')
        expression: 'max by (cluster, search_service) (last_over_time(azure_search_indexers_in_error{${selector}}[35m])) > 0 unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])'
        for: 'PT${indexerHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} cannot run until it is fixed.'
          description: 'On {{ $labels.search_service }}, the number of indexers to which Azure gives the status error is {{ $value }}. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexererror' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The most items that a successful run left out, over an hour because the next run replaces the value.
      {
        alert: 'AzureSearchIndexerItemsFailed'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerItemsFailed')
        expression: 'max by (cluster, search_service) (max_over_time(azure_search_indexers_max_failed_items{${selector}}[1h])) >= ${failedItems} unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])'
        for: 'PT${indexerHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} left documents out of its index.'
          description: 'A recent run on {{ $labels.search_service }} succeeded, but could not index some items. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexeritemsfailed' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The longest time since a missed slot, among the indexers that have not failed, outside an outage.
      {
        alert: 'AzureSearchIndexerOverdue'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexerOverdue')
        expression: '( max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{${selector}}[5m])) or max by (cluster, search_service) (last_over_time(azure_search_indexers_max_overdue_seconds{${selector}}[35m])) ) >= ${overdueMinutes} * 60 unless on (cluster, search_service) clamp_min(last_over_time(azure_search_indexers_enabled{${selector}}[1h]) * ${outagePercent} / 100, ${outageIndexers}) <= max_over_time(azure_search_indexers_unhealthy{${selector}}[1h])'
        for: 'PT${indexerHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'An indexer on {{ $labels.search_service }} is not running on its schedule.'
          description: 'An indexer on {{ $labels.search_service }} is {{ $value | humanizeDuration }} behind schedule. Run `azure-search-exporter status --service {{ $labels.search_service }} --indexer NAME` for an indexer\'s runs and error class.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexeroverdue' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
    ]
  }
}

resource serviceGroup 'Microsoft.AlertsManagement/prometheusRuleGroups@2023-03-01' = {
  name: '${name}-service'
  location: location
  properties: {
    description: 'Azure AI Search alerts: service.'
    enabled: true
    scopes: [workspaceId]
    interval: 'PT1M'
    rules: [
      // The highest utilization among the object limits.
      {
        alert: 'AzureSearchObjectLimitNearlyFull'
        enabled: !contains(disabledAlerts, 'AzureSearchObjectLimitNearlyFull')
        expression: 'max by (cluster, search_service) ( last_over_time(azure_search_service_resource_usage{${selector}}[35m]) / (last_over_time(azure_search_service_resource_limit{${selector}}[35m]) > 0) ) >= ${limitPercent} / 100'
        for: 'PT${limitHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'One of the object limits of {{ $labels.search_service }} is nearly full.'
          description: '{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest object limit.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchobjectlimitnearlyfull' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // The highest utilization among the storage limits.
      {
        alert: 'AzureSearchStorageNearlyFull'
        enabled: !contains(disabledAlerts, 'AzureSearchStorageNearlyFull')
        expression: 'max by (cluster, search_service) ( last_over_time(azure_search_service_resource_usage_bytes{${selector}}[35m]) / (last_over_time(azure_search_service_resource_limit_bytes{${selector}}[35m]) > 0) ) >= ${limitPercent} / 100'
        for: 'PT${limitHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'One of the storage limits of {{ $labels.search_service }} is nearly full.'
          description: '{{ $labels.search_service }} is at {{ $value | humanizePercentage }} of its fullest storage limit.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchstoragenearlyfull' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Every replica's last poll failed or is overdue.
      // Many affected services become one alert, whose value is their number.
      {
        alert: 'AzureSearchPollsFailing'
        enabled: !contains(disabledAlerts, 'AzureSearchPollsFailing')
        expression: 'count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{${selector}}[5m])) < time()) >= ${manyServices} or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_poll_deadline_timestamp_seconds{${selector}}[5m])) < time())'
        for: 'PT${pollHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter cannot read a search service.'
          description: 'No replica of the exporter can read {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }}, so no quota alert can fire. Run `azure-search-exporter check`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchpollsfailing' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Polls succeed, but list or status requests fail.
      // Many affected services become one alert, whose value is their number.
      {
        alert: 'AzureSearchIndexersUnreadable'
        enabled: !contains(disabledAlerts, 'AzureSearchIndexersUnreadable')
        expression: 'count by (cluster) ( max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status", ${selector}}[5m])) and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{${selector}}[5m]) >= time() ) >= ${manyServices} or on (cluster) ( max by (cluster, search_service) (last_over_time(azure_search_poll_failure{operation=~"list|status", ${selector}}[5m])) and on (cluster, search_service) last_over_time(azure_search_poll_deadline_timestamp_seconds{${selector}}[5m]) >= time() )'
        for: 'PT${blindHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter cannot list the indexers, or read some of them.'
          description: 'Indexers on {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} cannot be read, so the forecast and their alerts may be missing. Run `azure-search-exporter check`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchindexersunreadable' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // No replica has a forecast, although one had recently.
      // Many affected services become one alert, whose value is their number.
      {
        alert: 'AzureSearchForecastMissing'
        enabled: !contains(disabledAlerts, 'AzureSearchForecastMissing')
        expression: 'count by (cluster) ( min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{${selector}}[5m])) == 1 and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{${selector}}[6h]) ) >= ${manyServices} or on (cluster) ( min by (cluster, search_service) (last_over_time(azure_search_service_forecast_missing{${selector}}[5m])) == 1 and on (cluster, search_service) last_over_time(azure_search_service_runtime_at_risk{${selector}}[6h]) )'
        for: 'PT${blindHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The budget is still read, but no longer forecast.'
          description: 'The forecast for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} has gone, so there will be no early warning. The replica that reads the indexers may be down.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchforecastmissing' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // No replica's API version reports runtime.
      // Many affected services become one alert, whose value is their number.
      {
        alert: 'AzureSearchQuotaNotReported'
        enabled: !contains(disabledAlerts, 'AzureSearchQuotaNotReported')
        expression: 'count by (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{${selector}}[5m])) == 0) >= ${manyServices} or on (cluster) (max by (cluster, search_service) (last_over_time(azure_search_service_runtime_reported{${selector}}[5m])) == 0)'
        for: 'PT${pollHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'Azure\'s responses do not report indexer runtime.'
          description: 'The API version used for {{ if $labels.search_service }}{{ $labels.search_service }}{{ else }}{{ $value }} services{{ end }} does not report runtime, so no quota alert can fire. Run `azure-search-exporter check`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchquotanotreported' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // Counts the services that a stopped replica reported in its last scrape and no other replica reports now.
      // Also fires if there is no service at all, unless discovery is failing.
      {
        alert: 'AzureSearchExporterAbsent'
        enabled: !contains(disabledAlerts, 'AzureSearchExporterAbsent')
        expression: 'count by (cluster) ( max_over_time(timestamp(azure_search_up{${selector}})[6h:5m]) == ignoring (search_service) group_left () max without (search_service) (max_over_time(timestamp(azure_search_up{${selector}})[6h:5m])) unless on (cluster, search_service) last_over_time(azure_search_up{${selector}}[5m]) or absent_over_time(azure_search_up{${selector}}[5m]) unless on () last_over_time(azure_search_exporter_discovery_up{${selector}}[5m]) == 0 )'
        for: 'PT${absentHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter\'s metrics are not arriving.'
          description: 'An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchexporterabsent' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // A replica rejected its new settings.
      {
        alert: 'AzureSearchExporterReloadFailed'
        enabled: !contains(disabledAlerts, 'AzureSearchExporterReloadFailed')
        expression: 'min by (cluster) (last_over_time(azure_search_exporter_config_last_reload_successful{${selector}}[5m])) == 0'
        for: 'PT${pollHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter rejected its new settings.'
          description: 'An exporter still runs on its previous settings, and would not start with the new ones. Run `azure-search-exporter check --offline`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchexporterreloadfailed' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // A replica cannot list a subscription or resource group.
      {
        alert: 'AzureSearchDiscoveryFailing'
        enabled: !contains(disabledAlerts, 'AzureSearchDiscoveryFailing')
        expression: 'min by (cluster) (last_over_time(azure_search_exporter_discovery_up{${selector}}[5m])) == 0'
        for: 'PT${pollHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter cannot discover search services.'
          description: 'Discovery fails, so services that the exporter has not found yet are not monitored. Run `azure-search-exporter check`.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchdiscoveryfailing' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
      // A replica cannot read or write its history store.
      {
        alert: 'AzureSearchHistoryFailing'
        enabled: !contains(disabledAlerts, 'AzureSearchHistoryFailing')
        expression: 'max by (cluster) (last_over_time(azure_search_exporter_history_failure{${selector}}[5m]))'
        for: 'PT${pollHoldOffMinutes}M'
        severity: 2
        labels: { ...alertLabels, severity: 'warning' }
        annotations: {
          summary: 'The exporter cannot use its history store.'
          description: 'An exporter is not recording history, so usage reports get a gap and a restart loses state.'
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: '${runbookBaseUrl}#azuresearchhistoryfailing' })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }
    ]
  }
}
