// The few idioms from which the alert expressions are built. Each tolerates several replicas, missed scrapes and
// restarts.

import { aggregate, type Aggregation, joinLines, type Metrics, parenthesize, SERVICE_LABEL } from "../promql.ts";

/** The labels of an alert about a service. `cluster` is absent unless the series have it. */
export const SERVICE_LABELS = `cluster, ${SERVICE_LABEL}`;

/** Lookback that covers missed scrapes and Azure Managed Prometheus's two-minute gaps. */
export const SCRAPE_GAP_RANGE = "5m";
/** Lookback that covers a restart and its initial scan: 30 minutes, plus a scrape interval on either side. */
export const RESTART_RANGE_MINUTES = 35;
export const RESTART_RANGE = `${RESTART_RANGE_MINUTES}m`;

export const SECONDS_SINCE_MIDNIGHT = "vector(time() % 86400)";

export function aggregateByService(aggregation: Aggregation | "count", expr: string): string {
  return aggregate(aggregation, SERVICE_LABELS, expr);
}

/** The highest value among the replicas that currently report the metric. */
export function queryRecent(metrics: Metrics, name: string): string {
  return aggregateByService("max", metrics.selectLast(name, SCRAPE_GAP_RANGE));
}

/** Like `queryRecent`, but includes replicas that stopped within `RESTART_RANGE`. */
export function queryRetained(metrics: Metrics, name: string): string {
  return aggregateByService("max", metrics.selectLast(name, RESTART_RANGE));
}

/** The recent value if there is one, else the retained value, so that a live replica overrides a stopped one. */
export function queryLatest(metrics: Metrics, name: string): string {
  return parenthesize(joinLines(queryRecent(metrics, name), `or ${queryRetained(metrics, name)}`));
}

/** A clause that keeps the services for which any replica matches `condition`. */
export function requireMatch(condition: string): string {
  return `and on (${SERVICE_LABELS}) ${condition}`;
}

/** A clause that drops the services for which any replica matches `condition`. */
export function excludeMatch(condition: string): string {
  return `unless on (${SERVICE_LABELS}) ${condition}`;
}

/** A clause that drops everything in the first `minutes` of the UTC day. */
export function requireWindowAge(minutes: string): string {
  return `and on () ${SECONDS_SINCE_MIDNIGHT} >= ${minutes} * 60`;
}
