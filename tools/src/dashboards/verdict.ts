// A service's verdict. Its numeric value is its severity rank, so that a table can sort by it.

import { aggregate, joinLines, parenthesize, SERVICE_LABEL } from "../promql.ts";
import type { FieldFormat } from "./field-formats.ts";
import { mapToConstant, type Queries, selectFirstPresent } from "./queries.ts";

type Verdict = [text: string, color: string, buildCondition: (queries: Queries) => string];

/** The first entry whose condition matches is the verdict. */
const VERDICTS: Verdict[] = [
  ["Exhausted", "red", (queries) => `${queries.queryRemaining()} == 0`],
  ["At risk", "orange", (queries) => `${queries.queryAtRisk()} == 1`],
  [
    "Runs out at this rate",
    "orange",
    (queries) => [1, 3].map((hours) => compareWithBurnRate(queries, "<", hours)).join("\nor "),
  ],
  ["Not scraped", "purple", selectNotScraped],
  ["Polls failing", "purple", (queries) => `${queries.queryCurrent("up")} == 0`],
  [
    "Budget unknown",
    "purple",
    (queries) =>
      `${queries.queryCurrent("up")} unless ${queries.queryRemaining()} unless ${queries.selectWithoutQuota()}`,
  ],
  [
    "No forecast",
    "blue",
    (queries) => `${queries.queryRemaining()} unless ${queries.queryAtRisk()} unless ${queries.queryRemaining("1h")}`,
  ],
  ["Tight", "yellow", (queries) => `${queries.queryToday("service_runtime_risk_level")} == 1`],
  ["Lasts at this rate", "green", (queries) => compareWithBurnRate(queries, ">=", 1)],
  ["On track", "green", (queries) => `${queries.queryAtRisk()} == 0`],
  ["No quota", "#6e7079", (queries) => queries.selectWithoutQuota()],
];

/** For services with no forecast: compares the remaining seconds with the rest of the day at the past `hours`' rate. */
function compareWithBurnRate(queries: Queries, comparison: string, hours: number): string {
  const remaining = queries.queryRemaining();
  return joinLines(
    `${remaining} ${comparison} (${queries.queryRemaining(`${hours}h`)} - ${remaining}) / ${hours * 3600} * (86400 - time() % 86400)`,
    `unless ${queries.queryAtRisk()}`,
  );
}

function selectNotScraped(queries: Queries): string {
  return `${aggregate("max", SERVICE_LABEL, queries.metrics.selectLastReported())} unless ${queries.queryCurrent("up")}`;
}

function getRank(text: string): number {
  return VERDICTS.length - VERDICTS.findIndex(([candidate]) => candidate === text);
}

export const VERDICT_FORMAT: FieldFormat = {
  unit: "none",
  valueMappings: Object.fromEntries(VERDICTS.map(([text, color]) => [getRank(text), { text, color }])),
};

export function queryVerdict(queries: Queries): string {
  return selectFirstPresent(
    ...VERDICTS.map(([text, , buildCondition]) => mapToConstant(buildCondition(queries), getRank(text))),
  );
}

/** How many services have a verdict from `worst` to `best`. Absent if there are no services. */
export function countServicesByVerdict(queries: Queries, worst: string, best: string = worst): string {
  const high = getRank(worst);
  const low = getRank(best);
  // Comparing the distance from the midpoint evaluates the long verdict expression only once.
  return `sum${parenthesize(`abs(${queryVerdict(queries)} - ${(high + low) / 2}) <= bool ${(high - low) / 2}`)}`;
}
