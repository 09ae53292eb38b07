// PromQL for the dashboards. Unlike the alerts it has no lookback: a value that no replica reports is unknown.

import {
  aggregate,
  type Aggregation,
  INDEXER_LABELS,
  joinLines,
  Metrics,
  MIDNIGHT,
  parenthesize,
  SERVICE_LABEL,
} from "../promql.ts";

export function convertToHours(seconds: string): string {
  return `${parenthesize(seconds)} / 3600`;
}

export function convertToMinutes(seconds: string): string {
  return `${parenthesize(seconds)} / 60`;
}

/** `value` for each series of `condition`. */
export function mapToConstant(condition: string, value: number): string {
  return `0 * ${parenthesize(condition)} + ${value}`;
}

export function selectFirstPresent(...alternatives: string[]): string {
  return parenthesize(alternatives.join("\nor "));
}

export function addLabel(expr: string, label: string, value: string): string {
  return `label_replace(${expr}, "${label}", "${value}", "", "")`;
}

/** One series for each service or indexer, however many replicas report it. */
export class Queries {
  readonly metrics: Metrics;

  constructor(...matchers: string[]) {
    this.metrics = new Metrics(...matchers);
  }

  queryCurrent(name: string, aggregation: Aggregation = "max"): string {
    return aggregate(aggregation, getIdentityLabels(name), this.metrics.select(name));
  }

  queryToday(name: string, aggregation: Aggregation = "max", offset?: string): string {
    const samples = this.metrics.select(name) + (offset ? ` offset ${offset}` : "");
    return aggregate(aggregation, getIdentityLabels(name), keepToday(samples));
  }

  queryTodayBy(labels: string, name: string): string {
    return aggregate("max", labels, keepToday(this.metrics.select(name)));
  }

  /** The few indexers that the exporter ranks highest. Unlike other indexer series, `detail = "usage"` keeps them. */
  queryTopIndexers(ranking: string): string {
    const samples = this.metrics.withMatcher(`ranking="${ranking}"`).select("top_indexer");
    return aggregate("max", INDEXER_LABELS, keepToday(samples));
  }

  queryAtRisk(): string {
    return this.queryToday("service_runtime_at_risk");
  }

  selectWithoutQuota(): string {
    return `${this.queryCurrent("service_runtime_quota_applies")} == 0`;
  }

  /** Among the last 7 finished days. A subquery's daily steps align to midnight UTC. */
  countExhaustedDays(): string {
    const remaining = `min_over_time(${this.metrics.select("service_runtime_remaining_seconds")}[3h])`;
    return `sum_over_time((${aggregate("min", SERVICE_LABEL, remaining)} == bool 0)[7d:1d])`;
  }

  queryUsed(offset?: string): string {
    return this.queryToday("service_runtime_used_seconds", "max", offset);
  }

  queryRemaining(offset?: string): string {
    return this.queryToday("service_runtime_remaining_seconds", "min", offset);
  }

  queryProjected(): string {
    return this.queryToday("service_runtime_projected_seconds");
  }

  queryProbability(): string {
    return this.queryToday("service_runtime_exhaustion_probability");
  }

  /** The limit or, under the Reader role, used plus remaining seconds. */
  queryBudget(): string {
    return this.queryCurrent("service_runtime_budget_seconds");
  }

  /** In milliseconds, Grafana's unit for timestamps. 0 if the service is not at risk. */
  queryExhaustionTime(): string {
    const atRisk = this.queryAtRisk();
    const time = this.queryToday("service_runtime_exhaustion_timestamp_seconds", "min");
    const exhaustedAt = this.queryToday("service_exhausted_timestamp_seconds", "min");
    return selectFirstPresent(`1000 * ${exhaustedAt}`, `1000 * ${time} and ${atRisk} == 1`, `${atRisk} == 0`);
  }

  /** Selects the replica that has observed each indexer's newest run. */
  selectNewestRun(): string {
    return `topk by (${INDEXER_LABELS}) (1, ${this.metrics.select("indexer_last_run_end_timestamp_seconds")})`;
  }

  queryLastRun(metricSuffix: string): string {
    return aggregate(
      "max",
      INDEXER_LABELS,
      joinLines(this.metrics.select(`indexer_last_run_${metricSuffix}`), `and ${this.selectNewestRun()}`),
    );
  }

  /** Excludes disabled indexers, as the alerts do. */
  excludeDisabled(indexers: string): string {
    return joinLines(parenthesize(indexers), `unless ${this.queryCurrent("indexer_disabled")} == 1`);
  }
}

/** Keeps the samples taken since midnight: a store without staleness markers repeats yesterday's for five minutes. */
function keepToday(samples: string): string {
  return joinLines(samples, `and timestamp(${samples}) > ${MIDNIGHT}`);
}

function getIdentityLabels(name: string): string {
  return name.startsWith("indexer_") ? INDEXER_LABELS : SERVICE_LABEL;
}
