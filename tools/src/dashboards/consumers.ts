// Who uses one service's runtime, and what has changed.

import type { Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { aggregate, INDEXER_LABELS, joinLines, SERVICE_LABEL } from "../promql.ts";
import { NEEDS_FULL_DETAIL, NEEDS_INDEXERS } from "./absence.ts";
import { HOURS, MINUTES, PERCENT } from "./field-formats.ts";
import { buildRow } from "./layout.ts";
import { buildBarGauge, buildChart, buildTable } from "./panels.ts";
import { convertToHours, convertToMinutes, selectFirstPresent } from "./queries.ts";
import { INDEXER_KEY, metrics, queries } from "./service-queries.ts";

const INDEXER_USED = "indexer_runtime_used_seconds";
const used = queries.queryToday(INDEXER_USED);

/** Every indexer's value or, with `detail = "usage"`, those of the indexers that the exporter ranks highest. */
function queryIndexerValues(ranking: string): string {
  return selectFirstPresent(queries.queryToday(`indexer_runtime_${ranking}`), queries.queryTopIndexers(ranking));
}

export function buildTopConsumerTable(): Panel {
  const projected = queryIndexerValues("projected_seconds");
  const keepTop = (expr: string): string => joinLines(expr, `and topk(10, ${selectFirstPresent(projected, used)} > 0)`);
  return buildTable({
    title: "Top consumers",
    description:
      "The ten indexers that will have used the most runtime by midnight, or without a forecast have so far. " +
      "Postponing one saves at most what is still to come: `azure-search-exporter plan --today` picks the fewest.",
    width: 11,
    height: 12,
    key: INDEXER_KEY,
    columnWidth: 115,
    columns: [
      { name: "Used", expr: keepTop(convertToMinutes(used)), format: MINUTES },
      { name: "To come", expr: keepTop(convertToMinutes(`clamp_min(${projected} - ${used}, 0)`)), format: MINUTES },
      {
        name: "Share of day",
        expr: keepTop(`${projected} / on (${SERVICE_LABEL}) group_left () (${queries.queryProjected()} > 0)`),
        format: { ...PERCENT, decimals: 1 },
      },
    ],
    sortBy: ["Used", "Share of day"],
    emptyText: NEEDS_INDEXERS,
  });
}

export function buildCausePanels(): Panel[] {
  const noExcess = "Nothing is above its usual runtime, or no indexer is read";
  const topExcess = `topk(10, ${queryIndexerValues("excess_seconds")} >= 60)`;
  const causes = queries.queryTodayBy("cause", "service_runtime_excess_seconds");
  const tenantUsed = queries.queryTodayBy("tenant", "tenant_runtime_used_seconds");
  const tenantExcess = `${queries.queryTodayBy("tenant", "tenant_runtime_excess_seconds")} >= 60`;
  const keepTopTenants = (expr: string): string =>
    joinLines(
      convertToMinutes(expr),
      `and ${selectFirstPresent(`topk(5, ${tenantExcess})`, `topk(5, ${tenantUsed})`)}`,
    );
  return [
    buildRow("What changed"),
    buildBarGauge({
      title: "Excess runtime by cause",
      description:
        "Projected runtime above what is usual on such a day. Unattributed means that no indexer explains it.",
      width: 8,
      expr: `sort_desc(${convertToHours(`${causes} > 0`)})`,
      legend: "cause",
      format: { ...HOURS, min: 0, color: "orange", noValue: noExcess },
    }),
    buildTable({
      title: "Top excess",
      description: "The indexers whose projected runtime is furthest above what is usual for them on such a day.",
      width: 8,
      key: INDEXER_KEY,
      columnWidth: 115,
      columns: [
        { name: "Used", expr: joinLines(convertToMinutes(used), `and ${topExcess}`), format: MINUTES },
        { name: "Excess", expr: convertToMinutes(topExcess), format: MINUTES },
      ],
      sortBy: ["Excess"],
      emptyText: noExcess,
    }),
    buildTable({
      title: "Top tenants",
      description: "The five tenants with the most excess runtime, and the five that have used the most today.",
      width: 8,
      key: { label: "tenant", name: "Tenant" },
      columnWidth: 115,
      columns: [
        { name: "Used", expr: keepTopTenants(tenantUsed), format: MINUTES },
        { name: "Excess", expr: keepTopTenants(tenantExcess), format: MINUTES },
      ],
      sortBy: ["Used", "Excess"],
      emptyText: "Needs tenant_pattern, and a detail that reads indexers",
    }),
  ];
}

export function buildConsumerPanels(): Panel[] {
  const topIndexers = `topk(5, ${aggregate("max", INDEXER_LABELS, `${metrics.select(INDEXER_USED)} @ end()`)})`;
  // For a while after a change, an indexer has two info series.
  const skillset = `topk by (${INDEXER_LABELS}) (1, ${metrics.select("indexer_info")})`;
  const usedWithSkillset = joinLines(used, `* on (${INDEXER_LABELS}) group_left (skillset) ${skillset}`);
  const bySkillset = `label_replace(${aggregate("sum", "skillset", usedWithSkillset)}, "skillset", "None", "skillset", "")`;
  return [
    buildChart({
      title: "Runtime of the top five",
      description: "Runtime used since 00:00 UTC by the five indexers that have used the most at the range's end.",
      width: 16,
      format: { ...MINUTES, noValue: NEEDS_INDEXERS },
      // Each step reads a series per indexer.
      minStep: "15m",
      series: [{ legend: "{{indexer}}", expr: joinLines(convertToMinutes(used), `and ${topIndexers}`) }],
    }),
    buildBarGauge({
      title: "Runtime by skillset",
      description:
        "Today's runtime of the eight costliest skillsets. It shows a slow skill that many small indexers share.",
      width: 8,
      expr: `sort_desc(topk(8, ${convertToHours(bySkillset)}))`,
      legend: "skillset",
      format: { ...HOURS, min: 0, color: "blue", noValue: NEEDS_FULL_DETAIL },
    }),
  ];
}
