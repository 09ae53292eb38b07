// Completes a scenario's scrapes with the summary metrics of src/metrics/alerting.rs, so that a scenario describes only
// budgets and indexers. The Rust tests cover how the exporter computes them.

import { MINUTES_PER_DAY, type Samples } from "./samples.ts";

/** One indexer's values, by metric name without the `indexer_` prefix. */
type IndexerValues = Record<string, number>;
type Indexer = { name: string; values: IndexerValues };

function listIndexers(samples: Samples): Indexer[] {
  const indexers = new Map<string, Indexer>();
  for (const [series, value] of Object.entries(samples)) {
    const [, metric, name] = /^indexer_(\w+)\{indexer="([^"]*)"\}$/.exec(series) ?? [];
    if (!metric || !name || value === undefined) continue;
    indexers.getOrInsert(name, { name, values: {} }).values[metric] = value;
  }
  return [...indexers.values()];
}

function isEnabled(values: IndexerValues): boolean {
  return !values.disabled;
}

function getFailures(values: IndexerValues): number {
  return isEnabled(values) && values.healthy !== 0 ? (values.consecutive_failures ?? 0) : 0;
}

function isInError(values: IndexerValues): boolean {
  return isEnabled(values) && values.healthy === 0;
}

function isOverdue(values: IndexerValues): boolean {
  return isEnabled(values) && (values.overdue_seconds ?? 0) >= 1800;
}

function hasNoRetry(values: IndexerValues): boolean {
  return isOverdue(values) || (values.schedule_interval_seconds ?? Infinity) > 7200;
}

function hasNoFailure(values: IndexerValues): boolean {
  return isEnabled(values) && !values.consecutive_failures;
}

function summarizeIndexers(samples: Samples): Samples {
  const indexers = listIndexers(samples);
  if (indexers.length === 0) return {};
  const summary: Samples = {};
  /** Adds the top three indexers by `getValue`, and returns every positive value, highest first. */
  const rank = (ranking: string, getValue: (values: IndexerValues, name: string) => unknown): number[] => {
    const ranked = indexers
      .map(({ name, values }) => ({ name, value: Math.round(Number(getValue(values, name))) }))
      .filter(({ value }) => value > 0)
      .sort((a, b) => b.value - a.value);
    for (const { name, value } of ranked.slice(0, 3)) {
      summary[`top_indexer{ranking="${ranking}",indexer="${name}"}`] = value;
    }
    return ranked.map(({ value }) => value);
  };
  rank("used_seconds", (values) => values.runtime_used_seconds);
  rank("projected_seconds", (values) => values.runtime_projected_seconds);
  rank("excess_seconds", (values) => values.runtime_excess_seconds);

  const isQuotaResult = (name: string): boolean =>
    Boolean(samples[`indexer_last_run_result{indexer="${name}",result="quota"}`]);
  const getRunSeconds = (values: IndexerValues): number =>
    (samples.last_success_timestamp_seconds ?? 0) - (values.executing_since_timestamp_seconds ?? Infinity);

  const counts = {
    enabled: indexers.filter(({ values }) => isEnabled(values)).length,
    unhealthy: indexers.filter(({ values }) => getFailures(values) || isInError(values) || isOverdue(values)).length,
    in_error: rank("in_error", isInError).length,
    stuck: rank("stuck_seconds", (values) => values.stuck && getRunSeconds(values)).length,
    failed_without_retry: rank("failures_without_retry", (values) => hasNoRetry(values) && getFailures(values)).length,
    max_consecutive_failures: rank("consecutive_failures", getFailures)[0],
    max_run_seconds: rank("run_seconds", (values) => !values.stuck && getRunSeconds(values))[0],
    max_overdue_seconds: rank("overdue_seconds", (values) => hasNoFailure(values) && values.overdue_seconds)[0],
    max_failed_items: rank(
      "failed_items",
      (values, name) => hasNoFailure(values) && !isQuotaResult(name) && values.last_run_items_failed,
    )[0],
  };
  for (const [name, value] of Object.entries(counts)) summary[`indexers_${name}`] = value ?? 0;
  return summary;
}

function summarizeService(samples: Samples): Samples {
  const { up, last_success_timestamp_seconds: lastSuccess = 0, poll_interval_seconds: interval = 0 } = samples;
  const { service_runtime_remaining_seconds: remaining, service_runtime_used_seconds: used } = samples;
  const hasForecast = samples.service_runtime_at_risk !== undefined;
  const isAtRisk = samples.service_runtime_at_risk === 1 && remaining !== 0;
  const hasFailure = Object.entries(samples).some(([series, value]) => series.startsWith("poll_failure") && value);
  return {
    // The exporter reports 0, which must be in the past, but promtool's clock starts there.
    ...(up !== undefined && { poll_deadline_timestamp_seconds: up ? lastSuccess + 2 * interval + 300 : -1 }),
    ...(hasForecast && {
      service_at_risk_timestamp_seconds: isAtRisk ? samples.service_runtime_exhaustion_timestamp_seconds : 0,
    }),
    ...(remaining !== undefined && {
      service_forecast_missing: Number(!hasForecast && !hasFailure && remaining > 0),
      service_runtime_budget_seconds: used === undefined ? undefined : used + remaining,
    }),
  };
}

/** `scrapes` are `step` minutes apart. A value that a scrape has itself overrides the derived one. */
export function addAlertingSamples(scrapes: Samples[], step: number): Samples[] {
  let exhaustedAt: number | undefined;
  return scrapes.map((samples, index) => {
    const now = index * step;
    const remaining = samples.service_runtime_remaining_seconds;
    if (now % MINUTES_PER_DAY === 0 || (remaining ?? 0) > 0) exhaustedAt = undefined;
    if (remaining === 0) exhaustedAt ??= now * 60;
    return {
      service_exhausted_timestamp_seconds: remaining === 0 ? exhaustedAt : undefined,
      ...summarizeService(samples),
      ...summarizeIndexers(samples),
      ...samples,
    };
  });
}
