// The health of one service's indexers, and its other limits.

import type { Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { aggregate, joinLines, parenthesize } from "../promql.ts";
import { NEEDS_INDEXERS } from "./absence.ts";
import { MINUTES, PERCENT, WARNING_COUNT } from "./field-formats.ts";
import { buildRow } from "./layout.ts";
import { buildBarGauge, buildChart, buildTable, type Series } from "./panels.ts";
import { convertToMinutes, selectFirstPresent } from "./queries.ts";
import { INDEXER_KEY, metrics, queries } from "./service-queries.ts";

const failures = queries.queryCurrent("indexer_consecutive_failures");
const overdue = queries.queryCurrent("indexer_overdue_seconds");

/** A start delay of a few minutes is normal. */
const LATE_MINUTES = 10;

function queryUtilization(suffix: string): string {
  const queryResource = (quantity: string): string =>
    aggregate("max", "resource", metrics.select(`service_resource_${quantity}${suffix}`));
  return `${queryResource("usage")} / ${parenthesize(`${queryResource("limit")} > 0`)}`;
}

/** The worst enabled indexers by `values`. With `detail = "usage"`, only the exporter's `ranking` has values. */
function selectWorst(values: string, ranking: string, minimum: number): string {
  return `topk(20, ${selectFirstPresent(queries.excludeDisabled(values), queries.queryTopIndexers(ranking))} > ${minimum})`;
}

function buildCount(legend: string, name: string, color: string): Series {
  return { legend, expr: queries.queryCurrent(`indexers_${name}`), color };
}

export function buildHealthPanels(): Panel[] {
  return [
    buildRow("Indexer health and other limits"),
    buildChart({
      title: "Indexers running and unhealthy",
      description: "Failing means enabled, with a failed run since the last success that the quota did not cause.",
      width: 7,
      height: 9,
      format: { ...WARNING_COUNT, noValue: NEEDS_INDEXERS },
      series: [
        buildCount("Running", "running", "blue"),
        buildCount("Failing", "failing", "orange"),
        buildCount("Overdue", "overdue", "yellow"),
        buildCount("Error", "in_error", "red"),
        buildCount("Stuck", "stuck", "purple"),
      ],
    }),
    buildTable({
      title: "Unhealthy indexers",
      description:
        `Enabled indexers that are failing, are over ${LATE_MINUTES} minutes behind schedule, or lost items in their ` +
        "last run: the worst 20 of each kind.",
      width: 10,
      height: 9,
      key: INDEXER_KEY,
      columnWidth: 115,
      columns: [
        { name: "Failed runs", expr: selectWorst(failures, "consecutive_failures", 0), format: WARNING_COUNT },
        {
          name: "Failed items",
          expr: selectWorst(queries.queryLastRun("items_failed"), "failed_items", 0),
          format: WARNING_COUNT,
        },
        {
          name: "Overdue",
          expr: convertToMinutes(selectWorst(overdue, "overdue_seconds", LATE_MINUTES * 60)),
          format: { ...MINUTES, color: "orange" },
        },
      ],
      sortBy: ["Failed items", "Overdue", "Failed runs"],
      emptyText: "None among the indexers that the exporter reads",
    }),
    buildBarGauge({
      title: "Other limits",
      description: "Objects and storage in use, as a share of the service's limits.",
      width: 7,
      height: 9,
      expr: `sort_desc${selectFirstPresent(queryUtilization(""), queryUtilization("_bytes"))}`,
      legend: "resource",
      format: {
        ...PERCENT,
        min: 0,
        max: 1,
        color: "blue",
        steps: [[0.9, "orange"]],
        noValue: "Hidden from the Reader role",
      },
    }),
  ];
}

function queryMinutes(name: string): string {
  return convertToMinutes(queries.queryToday(`indexer_${name}_seconds`));
}

export function buildAllIndexerPanels(): Panel[] {
  const sinceSuccess = `clamp_min(time() - ${queries.queryCurrent("indexer_last_success_timestamp_seconds")}, 0)`;
  return [
    buildRow("All indexers"),
    buildTable({
      title: "All indexers",
      description: 'Filter the first column to find an indexer. With detail = "usage", only used runtime is known.',
      width: 24,
      height: 12,
      key: { ...INDEXER_KEY, filterable: true },
      columnWidth: 190,
      columns: [
        { name: "Runtime used", expr: queryMinutes("runtime_used"), format: MINUTES },
        { name: "Runtime projected", expr: queryMinutes("runtime_projected"), format: MINUTES },
        { name: "Runtime excess", expr: joinLines(queryMinutes("runtime_excess"), ">= 1"), format: MINUTES },
        { name: "Failed runs", expr: failures, format: WARNING_COUNT },
        { name: "Clock time since success", expr: convertToMinutes(sinceSuccess), format: MINUTES },
      ],
      sortBy: ["Runtime used"],
      emptyText: NEEDS_INDEXERS,
    }),
  ];
}
