// Alerts on monitoring failures that prevent the other alerts from firing.

import { ABSENCE_RANGE, aggregate, joinLines, type Metrics, parenthesize, SERVICE_LABEL } from "../../promql.ts";
import { type Alert, ALERT_VALUE, type Context, type Detail, listReasons, SERVICE_NAME } from "../alert.ts";
import {
  aggregateByService,
  excludeMatch,
  queryRecent,
  requireMatch,
  SCRAPE_GAP_RANGE,
  SERVICE_LABELS,
} from "../expressions.ts";

const AFFECTED_SERVICES = `{{ if $labels.${SERVICE_LABEL} }}${SERVICE_NAME}{{ else }}${ALERT_VALUE} services{{ end }}`;
const RUN_CHECK = "Run `azure-search-exporter check`.";
const POLL_DEADLINE = "poll_deadline_timestamp_seconds";
const COLLAPSE_COMMENT = "Many affected services become one alert, whose value is their number.";

function buildPollingAlerts({ metrics, settings }: Context): Alert[] {
  const collapseSharedFailure = (...clauses: string[]): string => {
    const services = joinLines(...clauses);
    return joinLines(
      `${aggregate("count", "cluster", services)} >= ${settings.manyServices}`,
      `or on (cluster) ${parenthesize(services)}`,
    );
  };
  const selectRecent = (name: string): string => metrics.selectLast(name, SCRAPE_GAP_RANGE);

  return [
    {
      name: "AzureSearchPollsFailing",
      severity: "warning",
      comment: `Every replica's last poll failed or is overdue. ${COLLAPSE_COMMENT}`,
      expr: collapseSharedFailure(`${queryRecent(metrics, POLL_DEADLINE)} < time()`),
      holdOffMinutes: settings.pollHoldOffMinutes,
      summary: "The exporter cannot read a search service.",
      description: `No replica of the exporter can read ${AFFECTED_SERVICES}, so no quota alert can fire.`,
      details: [listReasons("poll_failure")],
      action: RUN_CHECK,
    },
    {
      name: "AzureSearchIndexersUnreadable",
      severity: "warning",
      comment: `Polls succeed, but list or status requests fail. ${COLLAPSE_COMMENT}`,
      expr: collapseSharedFailure(
        queryRecent(metrics.withMatcher('operation=~"list|status"'), "poll_failure"),
        requireMatch(`${selectRecent(POLL_DEADLINE)} >= time()`),
      ),
      holdOffMinutes: settings.blindHoldOffMinutes,
      summary: "The exporter cannot list the indexers, or read some of them.",
      description: `Indexers on ${AFFECTED_SERVICES} cannot be read, so the forecast and their alerts may be missing.`,
      details: [listReasons("poll_failure")],
      action: RUN_CHECK,
    },
    {
      name: "AzureSearchForecastMissing",
      severity: "warning",
      comment: `No replica has a forecast, although one had recently. ${COLLAPSE_COMMENT}`,
      expr: collapseSharedFailure(
        `${aggregateByService("min", selectRecent("service_forecast_missing"))} == 1`,
        requireMatch(metrics.selectLast("service_runtime_at_risk", ABSENCE_RANGE)),
      ),
      holdOffMinutes: settings.blindHoldOffMinutes,
      summary: "The budget is still read, but no longer forecast.",
      description:
        `The forecast for ${AFFECTED_SERVICES} has gone, so there will be no early warning. ` +
        "The replica that reads the indexers may be down.",
    },
    {
      name: "AzureSearchQuotaNotReported",
      severity: "warning",
      comment: `No replica's API version reports runtime. ${COLLAPSE_COMMENT}`,
      expr: collapseSharedFailure(`${queryRecent(metrics, "service_runtime_reported")} == 0`),
      holdOffMinutes: settings.pollHoldOffMinutes,
      summary: "Azure's responses do not report indexer runtime.",
      description: `The API version used for ${AFFECTED_SERVICES} does not report runtime, so no quota alert can fire.`,
      action: RUN_CHECK,
    },
  ];
}

/** The services of stopped replicas that no other replica in the cluster reports. */
function selectOrphanedServices(metrics: Metrics): string {
  return joinLines(metrics.selectLastReported(), excludeMatch(metrics.selectLast("up", SCRAPE_GAP_RANGE)));
}

function selectZero(metrics: Metrics, name: string, labels: string): string {
  return `${aggregate("min", labels, metrics.selectLast(name, SCRAPE_GAP_RANGE))} == 0`;
}

function buildProcessAlerts({ metrics, settings }: Context): Alert[] {
  const listInstances = (name: string): Detail => ({
    heading: "Instance",
    scope: "cluster",
    label: "instance",
    buildExpr: (scoped) => selectZero(scoped, name, "cluster, instance"),
  });
  const reloadSucceeded = "exporter_config_last_reload_successful";
  const discoveryUp = "exporter_discovery_up";
  const historyFailure = "exporter_history_failure";
  const noServices = joinLines(
    `or absent_over_time(${metrics.select("up")}[${SCRAPE_GAP_RANGE}])`,
    `  unless on () ${metrics.selectLast(discoveryUp, SCRAPE_GAP_RANGE)} == 0`,
  );
  const shared = { severity: "warning", holdOffMinutes: settings.pollHoldOffMinutes } as const;

  return [
    {
      name: "AzureSearchExporterAbsent",
      severity: "warning",
      comment:
        "Counts the services that a stopped replica reported in its last scrape and no other replica reports now. " +
        "Also fires if there is no service at all, unless discovery is failing.",
      expr: aggregate("count", "cluster", joinLines(selectOrphanedServices(metrics), noServices)),
      holdOffMinutes: settings.absentHoldOffMinutes,
      summary: "The exporter's metrics are not arriving.",
      description: "An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.",
      details: [
        {
          heading: "No longer reported",
          scope: "cluster",
          label: SERVICE_LABEL,
          buildExpr: (scoped) => aggregate("group", SERVICE_LABELS, selectOrphanedServices(scoped)),
        },
      ],
    },
    {
      name: "AzureSearchExporterReloadFailed",
      comment: "A replica rejected its new settings.",
      expr: selectZero(metrics, reloadSucceeded, "cluster"),
      summary: "The exporter rejected its new settings.",
      description: "An exporter still runs on its previous settings, and would not start with the new ones.",
      details: [listInstances(reloadSucceeded)],
      action: "Run `azure-search-exporter check --offline`.",
      ...shared,
    },
    {
      name: "AzureSearchDiscoveryFailing",
      comment: "A replica cannot list a subscription or resource group.",
      expr: selectZero(metrics, discoveryUp, "cluster"),
      summary: "The exporter cannot discover search services.",
      description: "Discovery fails, so services that the exporter has not found yet are not monitored.",
      details: [listInstances(discoveryUp)],
      action: RUN_CHECK,
      ...shared,
    },
    {
      name: "AzureSearchHistoryFailing",
      comment: "A replica cannot read or write its history store.",
      expr: aggregate("max", "cluster", metrics.selectLast(historyFailure, SCRAPE_GAP_RANGE)),
      summary: "The exporter cannot use its history store.",
      description: "An exporter is not recording history, so usage reports get a gap and a restart loses state.",
      details: [listReasons(historyFailure, "cluster")],
      ...shared,
    },
  ];
}

export function buildExporterAlerts(context: Context): Alert[] {
  return [...buildPollingAlerts(context), ...buildProcessAlerts(context)];
}
