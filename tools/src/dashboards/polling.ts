// The health and cost of polling one service.

import type { Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { joinLines } from "../promql.ts";
import { type Queries, addLabel } from "./queries.ts";
import { COUNT, SECONDS, WARNING_COUNT } from "./field-formats.ts";
import { buildRow } from "./layout.ts";
import { buildChart, buildStat } from "./panels.ts";

function sumRate(labels: string, series: string): string {
  return `sum by (${labels}) (rate(${series}[$__rate_interval]))`;
}

export function buildPollingPanels(queries: Queries): Panel[] {
  const { metrics } = queries;
  const queryRequestsPerMinute = (matcher: string): string =>
    `60 * ${sumRate("outcome", metrics.withMatcher(matcher).select("exporter_requests_total"))}`;
  const succeeded = queryRequestsPerMinute('outcome="success"');
  const failed = joinLines(
    queryRequestsPerMinute('outcome!="success"'),
    `or on () ${addLabel(`0 * ${succeeded}`, "outcome", "failure")}`,
  );
  const queryDailyIncrease = (name: string): string => `increase(${metrics.select(name)}[1d])`;
  const durations = sumRate("operation, le", metrics.select("exporter_request_duration_seconds_bucket"));
  const seconds = { ...SECONDS, decimals: 0 };
  return [
    buildRow("Polling"),
    buildStat({
      title: "Problem",
      description: "Why a replica's requests are failing. `azure-search-exporter check` says how to fix it.",
      width: 4,
      expr: joinLines(
        `max by (reason) (${metrics.select("poll_failure")})`,
        `or on () ${addLabel(`0 * ${queries.queryCurrent("up")}`, "reason", "None")}`,
      ),
      text: "{{reason}}",
      format: { ...WARNING_COUNT, color: "green" },
    }),
    buildStat({
      title: "Age of last poll",
      description: "The time since a replica last polled the service with success.",
      width: 4,
      expr: `clamp_min(time() - ${queries.queryCurrent("last_success_timestamp_seconds")}, 0)`,
      format: { ...seconds, steps: [[1200, "orange"]] },
    }),
    buildStat({
      title: "Polled every",
      description: "Where polling is billed, up to 15 minutes while the budget is safe.",
      width: 4,
      expr: queries.queryCurrent("poll_interval_seconds", "min"),
      format: seconds,
    }),
    buildStat({
      title: "Unread indexers",
      description: "Listed indexers whose status is not known. There is no forecast until each has been tried.",
      width: 4,
      expr: queries.queryCurrent("indexers_unread", "min"),
      format: { ...WARNING_COUNT, noValue: "None are read" },
    }),
    buildStat({
      title: "Billed minutes, 24 h",
      description: "Minutes in which the busiest replica sent a request, on a service that charges for them.",
      width: 4,
      expr: joinLines(
        `max(${queryDailyIncrease("exporter_billed_seconds_total")}) / 60`,
        `or on () ${queries.queryCurrent("poll_billed")} == 0`,
      ),
      format: COUNT,
    }),
    buildStat({
      title: "Compute units, 24 h",
      description: "The cost that Azure's responses to all replicas report, before it rounds up each minute.",
      width: 4,
      expr: joinLines(
        `sum(${queryDailyIncrease("exporter_compute_units_total")})`,
        `or on () ${queries.queryCurrent("poll_billed")} == 0`,
      ),
      format: { unit: "none", decimals: 3 },
    }),
    buildChart({
      title: "Requests",
      description:
        "Requests to the service from all replicas, retries included. Under the Reader role a few are always forbidden.",
      width: 12,
      height: 7,
      format: { unit: "reqpm" },
      minStep: "15m",
      series: [
        { legend: "success", expr: succeeded, color: "green" },
        { legend: "{{outcome}}", expr: failed, color: "red" },
      ],
    }),
    buildChart({
      title: "Request duration",
      description: "The 95th percentile, by operation.",
      width: 12,
      height: 7,
      format: { unit: "s" },
      minStep: "15m",
      series: [{ legend: "{{operation}}", expr: `histogram_quantile(0.95, ${durations}) >= 0` }],
    }),
  ];
}
