// One indexer: its runtime, its runs and its failures.

import type { Dashboard, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { INDEXER_LABELS, joinLines, SERVICE_LABEL } from "../promql.ts";
import { NEEDS_FULL_DETAIL, NEEDS_INDEXERS } from "./absence.ts";
import { Queries, selectFirstPresent, mapToConstant } from "./queries.ts";
import { COUNT, type FieldFormat, MINUTES, SECONDS, PERCENT, WARNING_COUNT } from "./field-formats.ts";
import { buildDashboard, CLUSTER_MATCHER, SERVICE_MATCHER } from "./layout.ts";
import { buildChart, buildStat } from "./panels.ts";

const queries = new Queries(CLUSTER_MATCHER, SERVICE_MATCHER, 'indexer="$indexer"');
const { metrics } = queries;
const used = queries.queryToday("indexer_runtime_used_seconds");
const projected = queries.queryToday("indexer_runtime_projected_seconds");
const failures = queries.queryCurrent("indexer_consecutive_failures");

const NEEDS_RUNS = `${NEEDS_FULL_DETAIL} and a finished run`;

type State = [text: string, color: string, condition: string];

/** Displays the first of `states` whose condition matches. */
function buildStateStat(title: string, description: string, states: State[]): Panel {
  const valueMappings = Object.fromEntries(states.map(([text, color], index) => [index, { text, color }]));
  const expr = selectFirstPresent(...states.map(([, , condition], index) => mapToConstant(condition, index)));
  return buildStat({
    title,
    description,
    width: 4,
    expr,
    format: { unit: "none", valueMappings, noValue: NEEDS_FULL_DETAIL },
  });
}

function buildValueStat(title: string, description: string, expr: string, format: FieldFormat): Panel {
  return buildStat({ title, description, width: 4, expr, format: { noValue: NEEDS_FULL_DETAIL, ...format } });
}

function buildSummaryPanels(): Panel[] {
  const results = `timestamp(${metrics.select("indexer_last_run_result")}) and ignoring (result) ${queries.selectNewestRun()}`;
  const selectLastResult = (result: string): string =>
    `max by (${INDEXER_LABELS}) (topk(1, ${results}) and ${metrics.withMatcher(`result=~"${result}"`).select("indexer_last_run_result")})`;
  const serviceUsed = new Queries(CLUSTER_MATCHER, SERVICE_MATCHER).queryUsed();
  return [
    buildStateStat(
      "State",
      "As last read. Error is Azure's word for an indexer that must be fixed before it can run.",
      [
        ["Running", "blue", `${queries.queryCurrent("indexer_executing")} == 1`],
        ["Disabled", "purple", `${queries.queryCurrent("indexer_disabled")} == 1`],
        ["Error", "red", `${queries.queryCurrent("indexer_healthy", "min")} == 0`],
        ["Idle", "text", `${queries.queryCurrent("indexer_executing")} == 0`],
      ],
    ),
    buildStateStat("Last run", "How the newest finished run ended. Out of quota means rejected or cancelled.", [
      ["Succeeded", "green", selectLastResult("success")],
      ["Failed", "red", selectLastResult(".+_failure")],
      ["Out of quota", "orange", selectLastResult("quota")],
      ["Other", "text", selectLastResult("other")],
    ]),
    buildValueStat("Runtime used", "Runtime used since 00:00 UTC.", used, {
      ...SECONDS,
      noValue: "No indexer is read",
    }),
    buildValueStat("Runtime projected", "What it will have used by midnight if nothing stops it.", projected, SECONDS),
    buildValueStat(
      "Share of service",
      "Its share of the runtime that the service has used today.",
      `${used} / on (${SERVICE_LABEL}) group_left () (${serviceUsed} > 0)`,
      { ...PERCENT, decimals: 1, noValue: "No total yet" },
    ),
    buildValueStat(
      "Clock time since success",
      "The time since a run last succeeded.",
      `clamp_min(time() - ${queries.queryCurrent("indexer_last_success_timestamp_seconds")}, 0)`,
      { ...SECONDS, noValue: "None reported" },
    ),
  ];
}

function buildLabelStat(title: string, description: string, label: string): Panel {
  const info = `max by (${label}) (${metrics.select("indexer_info")})`;
  const expr = `label_replace(${info}, "${label}", "None", "${label}", "")`;
  return buildStat({
    title,
    description,
    width: 6,
    expr,
    text: `{{${label}}}`,
    format: { unit: "none", noValue: NEEDS_FULL_DETAIL },
  });
}

function buildDefinitionPanels(): Panel[] {
  const schedule = selectFirstPresent(
    queries.queryCurrent("indexer_schedule_interval_seconds"),
    `0 * ${queries.queryCurrent("indexer_disabled")}`,
  );
  return [
    buildStat({
      title: "Runs every",
      description: "The interval of its schedule.",
      width: 6,
      expr: schedule,
      format: { unit: "s", noValue: NEEDS_FULL_DETAIL, valueMappings: { 0: { text: "On demand", color: "text" } } },
    }),
    buildLabelStat("Data source", "What it reads.", "data_source"),
    buildLabelStat("Skillset", "The skills that it applies, if any.", "skillset"),
    buildLabelStat("Index", "What it fills.", "index"),
  ];
}

function buildHistoryPanels(): Panel[] {
  const duration = queries.queryLastRun("duration_seconds");
  const items = queries.queryLastRun("items_processed");
  // The age at the last poll, not now: between slow polls the run may have ended.
  const age = joinLines(
    new Queries(CLUSTER_MATCHER, SERVICE_MATCHER).metrics.select("last_success_timestamp_seconds"),
    `- ignoring (indexer) group_right () ${metrics.select("indexer_executing_since_timestamp_seconds")}`,
  );
  return [
    buildChart({
      title: "Runtime",
      description: "Used since 00:00 UTC, and what the forecast expected at each moment for the end of that day.",
      width: 12,
      height: 9,
      format: { ...MINUTES, noValue: NEEDS_INDEXERS },
      series: [
        { legend: "Used", expr: `${used} / 60`, color: "blue", style: "area" },
        { legend: "Projected for midnight", expr: `${projected} / 60`, color: "orange", style: "dashes" },
      ],
    }),
    buildChart({
      title: "Run length",
      description: "Of runs that end between two polls, only the last is seen. Azure stops a run after two hours.",
      width: 12,
      height: 9,
      format: { unit: "suffix:s", noValue: NEEDS_RUNS },
      series: [
        { legend: "Last run", expr: duration, color: "blue" },
        {
          legend: "Run in progress",
          expr: `max by (${INDEXER_LABELS}) (${age}) > 0`,
          color: "orange",
          style: "points",
        },
      ],
    }),
    buildChart({
      title: "Documents in the last run",
      description: "A jump points to a reset, a bulk upload or lost change tracking. Processed includes failed.",
      width: 8,
      format: { ...COUNT, noValue: NEEDS_RUNS },
      series: [
        { legend: "Processed", expr: items, color: "blue" },
        { legend: "Failed", expr: queries.queryLastRun("items_failed"), color: "red" },
      ],
    }),
    buildChart({
      title: "Seconds per document",
      description:
        "The last run's length over its documents. A rise points to a slow skill or data source, " +
        "unless the run had so few documents that its fixed cost dominates.",
      width: 8,
      format: { unit: "suffix:s", noValue: `${NEEDS_RUNS} with documents` },
      series: [{ legend: "Last run", expr: `${duration} / (${items} > 0)`, color: "blue", style: "points" }],
    }),
    buildChart({
      title: "Failures in a row",
      description: "Failed runs since the last success. Runs that the quota rejected or cancelled do not count.",
      width: 8,
      format: { ...WARNING_COUNT, noValue: NEEDS_FULL_DETAIL },
      series: [{ legend: "Failed runs", expr: failures, color: "red", style: "area" }],
    }),
  ];
}

export function buildIndexerDashboard(): Dashboard {
  const description = "One indexer's runtime, runs and failures.";
  return buildDashboard("indexer", description, [
    ...buildSummaryPanels(),
    ...buildDefinitionPanels(),
    ...buildHistoryPanels(),
  ]);
}
