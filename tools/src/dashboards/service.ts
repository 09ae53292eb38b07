// One service: whether its budget lasts until midnight, and what protects it.

import type { Dashboard, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { aggregate, joinLines, SERVICE_LABEL } from "../promql.ts";
import { type AbsenceReason, explainAbsence } from "./absence.ts";
import { buildCausePanels, buildConsumerPanels, buildTopConsumerTable } from "./consumers.ts";
import { COUNT, EXHAUSTION_TIME, type FieldFormat, HOURS, PERCENT, WARNING_COUNT } from "./field-formats.ts";
import { buildAllIndexerPanels, buildHealthPanels } from "./health.ts";
import { buildDashboard, buildRow } from "./layout.ts";
import { buildBarGauge, buildChart, buildStat } from "./panels.ts";
import { buildPollingPanels } from "./polling.ts";
import { addLabel, convertToHours, mapToConstant, selectFirstPresent } from "./queries.ts";
import { metrics, queries } from "./service-queries.ts";
import { queryVerdict, VERDICT_FORMAT } from "./verdict.ts";

const isReader = `${queries.queryCurrent("service_statistics_allowed")} == 0`;
const NO_QUOTA: AbsenceReason = ["No quota", queries.selectWithoutQuota()];
const NO_FORECAST: AbsenceReason = ["No forecast", `${queries.queryCurrent("up")} == 1`];
const HIDDEN_FROM_READER = "Hidden from Reader";

function buildExplainedStat(
  title: string,
  description: string,
  expr: string,
  format: FieldFormat,
  reasons: AbsenceReason[],
  width: number = 3,
): Panel {
  return buildStat({ title, description, width, ...explainAbsence(expr, format, reasons) });
}

function buildSummaryPanels(): Panel[] {
  return [
    buildStat({
      title: "Will it last until 00:00 UTC?",
      description:
        "The exporter's verdict. Without a forecast, whether the remaining runtime lasts at the rate of the past 1 and 3 hours.",
      width: 6,
      expr: queryVerdict(queries),
      format: { ...VERDICT_FORMAT, color: "purple", noValue: "No metrics" },
      coloredBackground: true,
    }),
    buildExplainedStat(
      "Runs out",
      "When the budget is expected to run out, or ran out. Every indexer then stops until 00:00 UTC.",
      queries.queryExhaustionTime(),
      EXHAUSTION_TIME,
      [NO_QUOTA, NO_FORECAST],
    ),
    buildExplainedStat(
      "Probability",
      "The probability that the budget runs out before the reset.",
      queries.queryProbability(),
      PERCENT,
      [NO_QUOTA, NO_FORECAST],
    ),
    buildExplainedStat(
      "Runtime used",
      "Indexer runtime used since 00:00 UTC. The Reader role knows it only once the exporter has recognized the limit.",
      convertToHours(queries.queryUsed()),
      HOURS,
      [[HIDDEN_FROM_READER, isReader]],
    ),
    buildExplainedStat(
      "Runtime left",
      "Indexer runtime left today, for all indexers together. It is not clock time: overlapping runs each count.",
      convertToHours(queries.queryRemaining()),
      HOURS,
      [NO_QUOTA],
    ),
    buildExplainedStat(
      "Runtime projected",
      "Indexer runtime that the day will have used by its end if nothing stops the indexers.",
      convertToHours(queries.queryProjected()),
      HOURS,
      [[HIDDEN_FROM_READER, `${isReader} and ${queries.queryAtRisk()}`], NO_FORECAST],
    ),
    buildStat({
      title: "Clock time to reset",
      description: "Hours, minutes and seconds until the next day's budget begins.",
      width: 3,
      expr: `clamp_min(${queries.queryToday("service_runtime_window_end_timestamp_seconds")} - time(), 0)`,
      format: { unit: "dthms", decimals: 0 },
    }),
  ];
}

function queryHours(name: string): string {
  return convertToHours(queries.queryToday(`service_runtime_${name}_seconds`));
}

function buildProjectionChart(): Panel {
  return buildChart({
    title: "Runtime and projection",
    description:
      "The dashed line is what the forecast expected, at each moment, for the end of that day. The day's total " +
      "should fall between the dotted lines on 8 days in 10. Where used runtime is unknown, what is left is shown.",
    width: 13,
    height: 12,
    format: HOURS,
    series: [
      { legend: "Used", expr: queryHours("used"), color: "blue", style: "area" },
      {
        legend: "Left",
        expr: convertToHours(joinLines(queries.queryRemaining(), `unless ${queries.queryUsed()}`)),
        color: "green",
        style: "area",
      },
      { legend: "Projected for midnight", expr: queryHours("projected"), color: "orange", style: "dashes" },
      { legend: "10th percentile", expr: queryHours("projected_low"), color: "orange", style: "dots" },
      { legend: "90th percentile", expr: queryHours("projected_high"), color: "orange", style: "dots" },
      { legend: "Budget", expr: convertToHours(queries.queryBudget()), color: "red" },
    ],
  });
}

function buildTrendPanels(): Panel[] {
  // A one-hour range smooths hourly schedules and is a multiple of every poll interval.
  const usedInLastHour = selectFirstPresent(
    `${queries.queryRemaining("1h")} - ${queries.queryRemaining()}`,
    `${queries.queryUsed()} - ${queries.queryUsed("1h")}`,
  );
  // A subquery's daily steps align to midnight UTC.
  const endOfDayUsed = aggregate("max", SERVICE_LABEL, metrics.selectMaximum("service_runtime_used_seconds", "30m"));
  const days = [1, 2, 3, 4, 5, 6, 7].map((daysAgo) => {
    const total = `last_over_time(${endOfDayUsed}[1d:1d]${daysAgo > 1 ? ` offset ${daysAgo - 1}d` : ""})`;
    return addLabel(total, "day", daysAgo > 1 ? `${daysAgo} days ago` : "Yesterday");
  });
  return [
    buildRow("Trend"),
    buildChart({
      title: "Burn rate",
      description:
        "Hours of runtime used in the past clock hour: the mean number of indexers running. " +
        "The even rate uses the budget in exactly a day. The line starts again at 01:00 UTC.",
      width: 13,
      format: { unit: "suffix:runs at once", decimals: 1, noValue: "Needs an hour of samples since 00:00 UTC" },
      series: [
        { legend: "Burn rate", expr: convertToHours(`clamp_min(${usedInLastHour}, 0)`), color: "blue", style: "area" },
        { legend: "Even rate", expr: `${queries.queryBudget()} / 86400`, color: "red", style: "dashes" },
      ],
    }),
    buildBarGauge({
      title: "Runtime on recent days",
      description: "Each UTC day's last value. A day with none in its last half hour is omitted.",
      width: 8,
      expr: convertToHours(selectFirstPresent(addLabel(queries.queryUsed(), "day", "Today"), ...days)),
      legend: "day",
      format: { ...HOURS, min: 0, color: "blue", noValue: "Used runtime is hidden from the Reader role" },
    }),
    buildStat({
      title: "Exhausted days",
      description: "Of the last 7 finished UTC days, those that ended with no runtime left.",
      width: 3,
      height: 8,
      ...explainAbsence(queries.countExhaustedDays(), WARNING_COUNT, [
        NO_QUOTA,
        ["No finished day", queries.queryCurrent("up")],
      ]),
    }),
  ];
}

function selectMode(mode: string): string {
  return aggregate("max", SERVICE_LABEL, `${metrics.withMatcher(`mode="${mode}"`).select("guard_mode")} == 1`);
}

function buildRuntimeStat(title: string, description: string, name: string, reasons: AbsenceReason[]): Panel {
  return buildExplainedStat(title, description, convertToHours(queries.queryToday(name)), HOURS, reasons, 4);
}

function buildProtectionPanels(): Panel[] {
  const guardOff: AbsenceReason = [
    "Guard is off",
    `${queries.queryCurrent("up")} unless ${selectMode("enforce")} unless ${selectMode("dry_run")}`,
  ];
  const guardReasons: AbsenceReason[] = [guardOff, ["Guard is idle", queries.queryCurrent("up")]];
  return [
    buildRow("Headroom and guard"),
    buildExplainedStat(
      "Runtime headroom",
      "Runtime left for on-demand runs, after running and scheduled indexers and open reservations.",
      convertToHours(`clamp_min(${queries.queryToday("service_runtime_headroom_seconds", "min")}, 0)`),
      HOURS,
      [NO_QUOTA, ["No indexer is read", queries.queryCurrent("up")]],
      4,
    ),
    buildRuntimeStat("Runtime reserved", "Runtime in open reservations.", "service_runtime_reserved_seconds", [
      NO_QUOTA,
      NO_FORECAST,
    ]),
    buildStat({
      title: "Guard",
      description: "The guard's mode, or why an enforcing guard does not protect the quota.",
      width: 4,
      expr: selectFirstPresent(
        mapToConstant(queries.queryCurrent("guard_write_failure"), 4),
        mapToConstant(`${queries.queryCurrent("guard_ineffective_indexers")} > 0`, 3),
        mapToConstant(selectMode("enforce"), 2),
        mapToConstant(selectMode("dry_run"), 1),
        mapToConstant(queries.queryCurrent("up"), 0),
      ),
      format: {
        unit: "none",
        valueMappings: {
          0: { text: "Off", color: "text" },
          1: { text: "Dry run", color: "blue" },
          2: { text: "Enforcing", color: "green" },
          3: { text: "No effect", color: "red" },
          4: { text: "Cannot write", color: "red" },
        },
      },
    }),
    buildExplainedStat(
      "Postponed indexers",
      "Indexers that the guard has postponed until after the reset or, in a dry run, would have.",
      queries.queryCurrent("guard_postponed_indexers"),
      { ...COUNT, steps: [[1, "orange"]] },
      guardReasons,
      4,
    ),
    buildRuntimeStat("Runtime postponed", "What postponing saves today.", "guard_postponed_seconds", guardReasons),
    buildRuntimeStat(
      "Runtime shortfall",
      "What is still missing after postponing every indexer that the guard may.",
      "guard_shortfall_seconds",
      guardReasons,
    ),
  ];
}

export function buildServiceDashboard(): Dashboard {
  const description = "Whether a search service's indexer runtime lasts until midnight UTC, and who is using it.";
  return buildDashboard("service", description, [
    ...buildSummaryPanels(),
    buildProjectionChart(),
    buildTopConsumerTable(),
    ...buildCausePanels(),
    ...buildProtectionPanels(),
    ...buildTrendPanels(),
    ...buildConsumerPanels(),
    ...buildHealthPanels(),
    ...buildPollingPanels(queries),
    ...buildAllIndexerPanels(),
  ]);
}
