// Daily quota alerts. They use remaining seconds, so they work under the Reader role and never fire without a quota.

import { aggregate, joinLines, MIDNIGHT, parenthesize } from "../../promql.ts";
import {
  type Alert,
  ALERT_DURATION,
  ALERT_TIME,
  ALERT_VALUE,
  type Context,
  type Detail,
  formatCommand,
  ITEM_DURATION,
  listTopIndexers,
  SERVICE_NAME,
} from "../alert.ts";
import {
  aggregateByService,
  excludeMatch,
  queryLatest,
  requireMatch,
  requireWindowAge,
  RESTART_RANGE,
  SCRAPE_GAP_RANGE,
  SECONDS_SINCE_MIDNIGHT,
  SERVICE_LABELS,
} from "../expressions.ts";

const REMAINING = "service_runtime_remaining_seconds";
const AT_RISK_TIME = "service_at_risk_timestamp_seconds";
const IMPACT = "Every indexer then stops until the budget resets at 00:00 UTC.";
const POSTPONE = `${formatCommand("apply --today")} to see which indexers to postpone.`;

/** Lists the values of `label` with at least a minute of excess in the metric `name`. */
function listExcess(heading: string, name: string, label: string): Detail {
  return {
    heading,
    scope: "service",
    label,
    valueTemplate: `+${ITEM_DURATION}`,
    buildExpr: (metrics) => `round(${aggregate("max", `${SERVICE_LABELS}, ${label}`, metrics.select(name))} >= 60, 60)`,
  };
}

const EXCESS_DETAILS = [
  listExcess("Cause", "service_runtime_excess_seconds", "cause"),
  listTopIndexers("Indexers above their usual runtime", "excess_seconds", {
    valueTemplate: `+${ITEM_DURATION}`,
    linksToIndexer: false,
  }),
  listExcess("Tenants above their usual runtime", "tenant_runtime_excess_seconds", "tenant"),
];
const FORECAST_DETAILS = [...EXCESS_DETAILS, listTopIndexers("Expected to use the most today", "projected_seconds")];
const USAGE_DETAILS = [...EXCESS_DETAILS, listTopIndexers("Used the most today", "used_seconds")];

/** The time after which an outage until the reset is short. */
function formatLongOutageCutoff({ settings }: Context): string {
  return `${MIDNIGHT} + 86400 - ${settings.longOutageMinutes} * 60`;
}

/** Keeps the exhaustion timestamps that are near, and long before the reset. */
function requireImminentLongOutage(context: Context): string {
  return joinLines(
    `  <= time() + ${context.settings.nearExhaustionMinutes} * 60`,
    `  <= ${formatLongOutageCutoff(context)}`,
  );
}

/** The remaining seconds below which the budget is nearly spent. */
function queryReserve({ metrics, settings }: Context): string {
  // Until the Reader role has recognized the limit, the day's first remaining seconds are the only estimate.
  const budget = joinLines(
    metrics.selectLast("service_runtime_budget_seconds", RESTART_RANGE),
    `or ${metrics.selectMaximum(REMAINING, "1d")}`,
  );
  return `(100 - ${settings.nearlySpentPercent}) / 100 * ${aggregateByService("max", budget)}`;
}

function buildForecastAlerts(context: Context): Alert[] {
  const { metrics, settings } = context;
  const exhaustionTime = `${queryLatest(metrics, AT_RISK_TIME)} > ${MIDNIGHT}`;
  const exclusions = joinLines(
    excludeMatch(`${metrics.selectLast(REMAINING, SCRAPE_GAP_RANGE)} == 0`),
    requireWindowAge(settings.resetGraceMinutes),
  );
  const shared = {
    holdOffMinutes: settings.quotaHoldOffMinutes,
    description: `${SERVICE_NAME} is expected to run out of indexer runtime at ${ALERT_TIME}. ${IMPACT}`,
    details: FORECAST_DETAILS,
    action: POSTPONE,
  };
  return [
    {
      name: "AzureSearchQuotaAtRisk",
      severity: "warning",
      comment:
        "The exporter predicts exhaustion today, and no replica has seen it yet. The value is the predicted time.",
      expr: joinLines(exhaustionTime, exclusions),
      summary: `${SERVICE_NAME} is expected to run out of indexer runtime today.`,
      ...shared,
    },
    {
      name: "AzureSearchQuotaRunningOut",
      severity: "critical",
      comment: "Like AzureSearchQuotaAtRisk, when the predicted time is near and long before the reset.",
      expr: joinLines(exhaustionTime, requireImminentLongOutage(context), exclusions),
      summary: `${SERVICE_NAME} is about to run out of indexer runtime, long before the reset.`,
      ...shared,
    },
  ];
}

function buildRemainderAlerts(context: Context): Alert[] {
  const { metrics, settings } = context;
  const queryRemaining = (range: string): string => aggregateByService("min", metrics.selectLast(REMAINING, range));
  const afterResetGrace = requireWindowAge(settings.resetGraceMinutes);

  const cutoffMinutes = settings.nearlySpentLeftMinutes;
  const untilCutoff = joinLines(
    metrics.select(REMAINING),
    `and on () ${SECONDS_SINCE_MIDNIGHT} <= 86400 - ${cutoffMinutes} * 60`,
  );
  const remainingAtCutoff = aggregateByService(
    "min",
    `last_over_time(${parenthesize(untilCutoff)}[${cutoffMinutes}m:1m])`,
  );

  const hourlyMaximum = aggregateByService("max", metrics.selectMaximum(REMAINING, "1h"));
  const lowRemaining = parenthesize(joinLines(`${queryRemaining(SCRAPE_GAP_RANGE)} > 0`, `< ${queryReserve(context)}`));

  return [
    {
      name: "AzureSearchQuotaBurningFast",
      severity: "critical",
      comment:
        "Replaces AzureSearchQuotaRunningOut where there is no forecast. " +
        "The value is when a nearly spent budget runs out at the rate of the past hour.",
      expr: joinLines(
        `time() + 3600 / ${parenthesize(joinLines(hourlyMaximum, `/ ${lowRemaining} - 1`))}`,
        requireImminentLongOutage(context),
        excludeMatch(metrics.selectLast(AT_RISK_TIME, RESTART_RANGE)),
        afterResetGrace,
      ),
      holdOffMinutes: settings.quotaHoldOffMinutes,
      summary: `${SERVICE_NAME} has little indexer runtime left and is using it fast, long before the reset.`,
      description: `At the rate of the past hour, ${SERVICE_NAME} runs out of indexer runtime at ${ALERT_TIME}. ${IMPACT}`,
      action: POSTPONE,
    },
    {
      name: "AzureSearchQuotaNearlySpent",
      severity: "warning",
      comment:
        "Little runtime is left, and the service is not at risk. " +
        "The subquery stops updating at the cutoff, so that late usage neither raises nor resolves the alert.",
      expr: joinLines(
        `${queryRemaining(RESTART_RANGE)} > 0`,
        `and ${remainingAtCutoff}`,
        `< ${queryReserve(context)}`,
        excludeMatch(`${metrics.selectLast(AT_RISK_TIME, RESTART_RANGE)} > 0`),
        afterResetGrace,
      ),
      holdOffMinutes: settings.quotaHoldOffMinutes,
      summary: `${SERVICE_NAME} has used nearly all its indexer runtime, with much of the day left.`,
      description:
        `${SERVICE_NAME} runs out of indexer runtime after ${ALERT_DURATION} more of indexing, counted over ` +
        `all its indexers. ${IMPACT}`,
      details: USAGE_DETAILS,
      action: `${formatCommand("status")} for a forecast.`,
    },
  ];
}

function buildExhaustionAlerts(context: Context): Alert[] {
  const { metrics, settings } = context;
  // A replica that started after the exhaustion reports a later time, so stopped replicas count for the whole day.
  const exhaustedTimes = `${metrics.selectLast("service_exhausted_timestamp_seconds", "1d")} >= ${MIDNIGHT}`;
  const selectExhausted = (comparison: string): string =>
    joinLines(
      aggregateByService("min", exhaustedTimes),
      `  ${comparison} ${formatLongOutageCutoff(context)}`,
      requireMatch(`${metrics.selectLast(REMAINING, RESTART_RANGE)} == 0`),
      requireWindowAge(settings.resetGraceMinutes),
    );
  const shared = {
    holdOffMinutes: settings.exhaustedHoldOffMinutes,
    description:
      `${SERVICE_NAME} ran out of indexer runtime by ${ALERT_TIME}. ` +
      "No indexer can run until the budget resets at 00:00 UTC.",
    details: USAGE_DETAILS,
    action: `${formatCommand("plan")} for schedules that fit.`,
  };
  const endOfDayRemaining = aggregateByService("min", `min_over_time(${metrics.select(REMAINING)}[3h])`);

  return [
    {
      name: "AzureSearchQuotaExhausted",
      severity: "critical",
      comment: "The budget ran out today, long before the reset. The value is when it ran out.",
      expr: selectExhausted("<="),
      summary: `${SERVICE_NAME} has no indexer runtime left, and indexing has stopped.`,
      ...shared,
    },
    {
      name: "AzureSearchQuotaExhaustedNearReset",
      severity: "warning",
      comment: "The budget ran out today, shortly before the reset. The value is when it ran out.",
      expr: selectExhausted(">"),
      summary: `${SERVICE_NAME} has no indexer runtime left, but the reset is near.`,
      ...shared,
    },
    {
      name: "AzureSearchQuotaOftenExhausted",
      severity: "info",
      comment: "Counts the days that ended with no runtime left. The subquery's daily steps align to midnight UTC.",
      expr: joinLines(
        `count_over_time((${endOfDayRemaining} == 0)[7d:1d]) >= ${settings.exhaustedDays}`,
        requireMatch(metrics.selectLast("up", RESTART_RANGE)),
      ),
      holdOffMinutes: settings.exhaustedHoldOffMinutes,
      summary: `The indexers of ${SERVICE_NAME} do not fit its daily runtime budget.`,
      description: `${SERVICE_NAME} ran out of indexer runtime on ${ALERT_VALUE} of the last 7 days.`,
      action: shared.action,
    },
  ];
}

export function buildQuotaAlerts(context: Context): Alert[] {
  return [...buildForecastAlerts(context), ...buildRemainderAlerts(context), ...buildExhaustionAlerts(context)];
}
