// Indexers that run for too long. Each alert fires once per service, so that one cause is one alert.

import { aggregate, joinLines, type Metrics, parenthesize } from "../../promql.ts";
import {
  type Alert,
  ALERT_DURATION,
  ALERT_VALUE,
  type Context,
  INSPECT_INDEXER,
  ITEM_DURATION,
  listTopIndexers,
  SERVICE_NAME,
} from "../alert.ts";
import {
  aggregateByService,
  excludeMatch,
  queryLatest,
  queryRecent,
  requireMatch,
  requireWindowAge,
  RESTART_RANGE,
  RESTART_RANGE_MINUTES,
  SCRAPE_GAP_RANGE,
  SERVICE_LABELS,
} from "../expressions.ts";

/** Shorter than the alert's lookback, because Grafana evaluates the list five times, over every indexer. */
const LIST_RANGE = "2m";

export function buildRuntimeAlerts({ metrics, settings }: Context): Alert[] {
  /** The used seconds of each spiking indexer, per replica. */
  const selectSpiking = (scoped: Metrics, range: string): string =>
    joinLines(
      `${scoped.selectLast("indexer_runtime_used_seconds", range)} >= ${settings.spikeMinutes} * 60`,
      `and ${scoped.selectLast("indexer_runtime_spike_ratio", range)} > ${settings.spikeFactor}`,
    );
  const querySpiking = (scoped: Metrics, range: string): string =>
    aggregate("max", `${SERVICE_LABELS}, indexer`, selectSpiking(scoped, range));
  const unlessAtRisk = excludeMatch(`${metrics.selectLast("service_runtime_at_risk", RESTART_RANGE)} == 1`);
  const longRun = `>= ${settings.longRunMinutes} * 60`;
  const shared = {
    severity: "warning",
    holdOffMinutes: settings.runtimeHoldOffMinutes,
    action: INSPECT_INDEXER,
  } as const;

  return [
    {
      name: "AzureSearchIndexerRuntimeSpike",
      comment:
        "Counts the indexers far above their usual runtime, unless a quota alert names them. " +
        "Earlier in the day, the lookback would include yesterday's values.",
      expr: joinLines(
        aggregateByService("count", querySpiking(metrics, RESTART_RANGE)),
        unlessAtRisk,
        requireWindowAge(String(RESTART_RANGE_MINUTES)),
      ),
      summary: `An indexer on ${SERVICE_NAME} is using far more runtime than it usually does.`,
      description:
        `On ${SERVICE_NAME}, the number of indexers heading for more than ${settings.spikeFactor} times ` +
        `their usual daily runtime is ${ALERT_VALUE}.`,
      details: [
        {
          heading: "Used today",
          scope: "service",
          label: "indexer",
          valueTemplate: ITEM_DURATION,
          linksToIndexer: true,
          buildExpr: (scoped) => `round(${querySpiking(scoped, LIST_RANGE)})`,
        },
      ],
      ...shared,
    },
    {
      name: "AzureSearchIndexerRunNearCap",
      comment: "A long run on a tier with a quota, unless a spike or a quota alert covers it. The value is its age.",
      expr: joinLines(
        `${queryRecent(metrics, "indexers_max_run_seconds")} ${longRun}`,
        requireMatch(`${metrics.selectLast("service_runtime_quota_applies", SCRAPE_GAP_RANGE)} == 1`),
        excludeMatch(parenthesize(selectSpiking(metrics, SCRAPE_GAP_RANGE))),
        unlessAtRisk,
      ),
      summary: `An indexer run on ${SERVICE_NAME} is near the two-hour cap.`,
      description: `A run on ${SERVICE_NAME} has lasted ${ALERT_DURATION}. Azure stops a run after two hours.`,
      details: [listTopIndexers("Longest", "run_seconds", { filter: longRun })],
      ...shared,
    },
    {
      name: "AzureSearchIndexerStuck",
      comment: "Counts the runs that are still in progress after Azure should have stopped them, on any tier.",
      expr: `${queryLatest(metrics, "indexers_stuck")} > 0`,
      summary: `An indexer run on ${SERVICE_NAME} is stuck.`,
      description: `On ${SERVICE_NAME}, the number of runs that have outlasted Azure's time limit is ${ALERT_VALUE}.`,
      details: [listTopIndexers("Longest", "stuck_seconds")],
      ...shared,
    },
  ];
}
