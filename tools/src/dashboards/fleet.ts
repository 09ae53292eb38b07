// Every service, worst first.

import type { Dashboard, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { SERVICE_LABEL } from "../promql.ts";
import { Queries, convertToHours } from "./queries.ts";
import { COUNT, HOURS, EXHAUSTION_TIME, PERCENT, WARNING_COUNT } from "./field-formats.ts";
import { buildCellLink, buildDashboard, CLUSTER_MATCHER } from "./layout.ts";
import { buildChart, buildStat, buildTable } from "./panels.ts";
import { countServicesByVerdict, VERDICT_FORMAT, queryVerdict } from "./verdict.ts";

const queries = new Queries(CLUSTER_MATCHER);

function divideByBudget(seconds: string): string {
  return `${seconds} / ${queries.queryBudget()}`;
}

function buildVerdictCount(title: string, description: string, color: string, worst: string, best?: string): Panel {
  const expr = countServicesByVerdict(queries, worst, best);
  return buildStat({ title, description, width: 4, expr, format: { ...COUNT, steps: [[1, color]] } });
}

function buildBudgetShareChart(title: string, description: string, seconds: string): Panel {
  // Selects the services once, at the end of the range. A plain topk would change the set at every step.
  const lowestRemaining = `min_over_time(${queries.metrics.select("service_runtime_remaining_seconds")}[$__range] @ end())`;
  const lowestServices = `bottomk(10, min by (${SERVICE_LABEL}) (${lowestRemaining}))`;
  return buildChart({
    title,
    description: `${description} It shows the ten services that came closest to running out.`,
    width: 12,
    format: { unit: "percentunit", noValue: "No service reports both its used runtime and a budget" },
    series: [{ legend: `{{${SERVICE_LABEL}}}`, expr: `${divideByBudget(seconds)}\nand ${lowestServices}` }],
  });
}

export function buildFleetDashboard(): Dashboard {
  return buildDashboard("fleet", "Every search service's indexer runtime budget, worst first.", [
    buildVerdictCount("Exhausted", "Services whose indexers cannot run until 00:00 UTC.", "red", "Exhausted"),
    buildVerdictCount(
      "At risk",
      "Services that are expected to run out today.",
      "orange",
      "At risk",
      "Runs out at this rate",
    ),
    buildVerdictCount(
      "Tight",
      "Services that may run out, with a probability below `risk_threshold`.",
      "yellow",
      "Tight",
    ),
    buildVerdictCount(
      "Unknown",
      "Services that are not scraped, cannot be polled, or have no budget or forecast to go by.",
      "purple",
      "Not scraped",
      "No forecast",
    ),
    buildVerdictCount(
      "Safe",
      "Services that are expected to last the day, or have no quota.",
      "green",
      "Lasts at this rate",
      "No quota",
    ),
    buildStat({
      title: "Failing indexers",
      description: "Enabled indexers whose last run failed, in all services.",
      width: 4,
      expr: `sum(${queries.queryCurrent("indexers_failing")})`,
      format: { ...WARNING_COUNT, noValue: "None are read" },
    }),
    buildTable({
      title: "Services",
      description: "Worst first, then by projected use. A service's name opens its dashboard.",
      width: 24,
      height: 10,
      key: { label: SERVICE_LABEL, name: "Service", link: buildCellLink("service") },
      columnWidth: 130,
      columns: [
        { name: "Verdict", expr: queryVerdict(queries), format: VERDICT_FORMAT, coloredBackground: true, width: 170 },
        { name: "Runs out", expr: queries.queryExhaustionTime(), format: EXHAUSTION_TIME },
        { name: "Probability", expr: queries.queryProbability(), format: PERCENT },
        { name: "Runtime used", expr: convertToHours(queries.queryUsed()), format: HOURS },
        { name: "Runtime left", expr: convertToHours(queries.queryRemaining()), format: HOURS },
        {
          name: "Projected",
          expr: divideByBudget(queries.queryProjected()),
          format: { ...PERCENT, steps: [[1, "orange"]] },
        },
        { name: "Indexers", expr: queries.queryCurrent("indexers_read"), format: COUNT },
        { name: "Failing", expr: queries.queryCurrent("indexers_failing"), format: WARNING_COUNT },
        { name: "Exhausted days", expr: queries.countExhaustedDays(), format: WARNING_COUNT },
      ],
      sortBy: ["Projected", "Verdict"],
      emptyText: "No exporter is being scraped",
    }),
    buildBudgetShareChart(
      "Budget used",
      "Runtime used since 00:00 UTC, as a share of the day's budget.",
      queries.queryUsed(),
    ),
    buildBudgetShareChart(
      "Projected use",
      "What the forecast expected by midnight, as a share of the budget.",
      queries.queryProjected(),
    ),
  ]);
}
