// Indexers that fail or do not start. Each alert fires once per service, so that one cause is one alert.

import { joinLines } from "../../promql.ts";
import {
  type Alert,
  ALERT_DURATION,
  ALERT_VALUE,
  type Context,
  type Detail,
  INSPECT_INDEXER,
  listTopIndexers,
  SERVICE_NAME,
} from "../alert.ts";
import { aggregateByService, excludeMatch, queryLatest, queryRetained, RESTART_RANGE } from "../expressions.ts";

const MAX_FAILURES = "indexers_max_consecutive_failures";
const UNHEALTHY = "indexers_unhealthy";

function listFailures(heading: string, ranking: string, filter: string = "> 0"): Detail {
  return listTopIndexers(heading, ranking, { valueTemplate: "{{ .Value }} in a row", filter });
}

export function buildHealthAlerts({ metrics, settings }: Context): Alert[] {
  const enabled = metrics.selectLast("indexers_enabled", "1h");
  /** The outage threshold of each replica that has seen it reached in the past hour. */
  const reachedThreshold = joinLines(
    `clamp_min(${enabled} * ${settings.outagePercent} / 100, ${settings.outageIndexers})`,
    `  <= ${metrics.selectMaximum(UNHEALTHY, "1h")}`,
  );
  const buildOutsideOutage = (
    ...clauses: string[]
  ): Pick<Alert, "severity" | "expr" | "holdOffMinutes" | "action"> => ({
    severity: "warning",
    expr: joinLines(...clauses, excludeMatch(reachedThreshold)),
    holdOffMinutes: settings.indexerHoldOffMinutes,
    action: INSPECT_INDEXER,
  });
  const failing = `>= ${settings.consecutiveFailures}`;
  const overdue = `>= ${settings.overdueMinutes} * 60`;
  const failedItems = `>= ${settings.failedItems}`;

  return [
    {
      name: "AzureSearchIndexerOutage",
      severity: "warning",
      comment:
        "Counts the failed and overdue indexers. " +
        "The threshold halves for an hour once it is reached, so that a slow recovery stays one alert.",
      expr: aggregateByService(
        "max",
        joinLines(`${metrics.selectLast(UNHEALTHY, RESTART_RANGE)} >=`, `(${reachedThreshold}) / 2`),
      ),
      holdOffMinutes: settings.outageHoldOffMinutes,
      summary: `Many indexers on ${SERVICE_NAME} are failing or not starting, so they probably share a cause.`,
      description:
        `On ${SERVICE_NAME}, the number of indexers whose last run failed or that are overdue is ${ALERT_VALUE}. ` +
        "The quota is not the cause.",
      details: [listFailures("Failed most often", "consecutive_failures")],
      action: INSPECT_INDEXER,
    },
    {
      name: "AzureSearchIndexerFailing",
      comment: "The longest series of failed runs of an enabled indexer, outside an outage.",
      ...buildOutsideOutage(`${queryLatest(metrics, MAX_FAILURES)} ${failing}`),
      summary: `An indexer on ${SERVICE_NAME} is failing repeatedly.`,
      description: `An indexer on ${SERVICE_NAME} has failed ${ALERT_VALUE} runs in a row.`,
      details: [listFailures("Worst", "consecutive_failures", failing)],
    },
    {
      name: "AzureSearchIndexerRunFailed",
      comment:
        "Counts the failed indexers that run too rarely for AzureSearchIndexerFailing, unless that alert applies.",
      ...buildOutsideOutage(
        `${queryLatest(metrics, "indexers_failed_without_retry")} > 0`,
        excludeMatch(`${metrics.selectLast(MAX_FAILURES, RESTART_RANGE)} ${failing}`),
      ),
      summary: `An indexer on ${SERVICE_NAME} failed, and will not run again soon.`,
      description: `On ${SERVICE_NAME}, the number of failed indexers with no run due soon is ${ALERT_VALUE}.`,
      details: [listFailures("Failed", "failures_without_retry")],
    },
    {
      name: "AzureSearchIndexerError",
      comment: "Counts the enabled indexers whose status is `error`, outside an outage.",
      ...buildOutsideOutage(`${queryRetained(metrics, "indexers_in_error")} > 0`),
      summary: `An indexer on ${SERVICE_NAME} cannot run until it is fixed.`,
      description: `On ${SERVICE_NAME}, the number of indexers to which Azure gives the status error is ${ALERT_VALUE}.`,
      details: [{ ...listTopIndexers("In error", "in_error"), valueTemplate: undefined }],
    },
    {
      name: "AzureSearchIndexerItemsFailed",
      comment: "The most items that a successful run left out, over an hour because the next run replaces the value.",
      ...buildOutsideOutage(
        `${aggregateByService("max", metrics.selectMaximum("indexers_max_failed_items", "1h"))} ${failedItems}`,
      ),
      summary: `An indexer on ${SERVICE_NAME} left documents out of its index.`,
      description: `A recent run on ${SERVICE_NAME} succeeded, but could not index some items.`,
      details: [
        listTopIndexers("Worst", "failed_items", {
          valueTemplate: `{{ .Value | printf "%.0f" }} failed`,
          filter: failedItems,
          range: "1h",
        }),
      ],
    },
    {
      name: "AzureSearchIndexerOverdue",
      comment: "The longest time since a missed slot, among the indexers that have not failed, outside an outage.",
      ...buildOutsideOutage(`${queryLatest(metrics, "indexers_max_overdue_seconds")} ${overdue}`),
      summary: `An indexer on ${SERVICE_NAME} is not running on its schedule.`,
      description: `An indexer on ${SERVICE_NAME} is ${ALERT_DURATION} behind schedule.`,
      details: [listTopIndexers("Furthest behind", "overdue_seconds", { filter: overdue })],
    },
  ];
}
