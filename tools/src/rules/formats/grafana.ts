// Grafana-managed alert rules, as a provisioning file and as the body of a rule group for the provisioning API.
//
// Grafana's templates cannot run queries. A rule can have further queries, though, and `$values.<refId>` holds one
// sample of each whose labels include the alert's. Each item of a list is therefore a query of its own.

import { Metrics } from "../../promql.ts";
import type { Alert, Detail } from "../alert.ts";
import { buildLinks, buildText, formatIndexerLink, formatItem, MAX_DETAIL_ITEMS } from "../annotations.ts";
import { SERVICE_LABELS } from "../expressions.ts";
import { buildAlerts, GROUP_NAME } from "../rules.ts";
import type { Labels, Settings } from "../settings.ts";
import { renderYaml } from "./yaml.ts";

/** The only rule that reports data source errors. Otherwise one outage would raise an alert per rule. */
const ERROR_REPORTING_ALERT = "AzureSearchExporterAbsent";

/** Grafana's own address, without the final slash. */
export const EXTERNAL_URL = "{{ reReplaceAll `/$` `` externalURL }}";

const RANKS = Array.from({ length: MAX_DETAIL_ITEMS }, (_, index) => index + 1);

function getRefId(detailIndex: number, rank: number): string {
  return `list${detailIndex + 1}_item${rank}`;
}

function buildQuery(refId: string, expr: string, datasourceUid: string): object {
  return {
    refId,
    datasourceUid,
    relativeTimeRange: { from: 600, to: 0 },
    model: { refId, expr, instant: true, range: false },
  };
}

/** The item of `detail` at `rank`, for each service or cluster. */
function selectRankedItem(detail: Detail, rank: number, settings: Settings): string {
  const labels = detail.scope === "service" ? SERVICE_LABELS : "cluster";
  const items = detail.buildExpr(new Metrics(settings.selector)).replaceAll(/\n\s*/g, " ");
  const selectTop = (count: number): string => `topk by (${labels}) (${count}, ${items})`;
  const item = rank === 1 ? selectTop(1) : `${selectTop(rank)} unless ${selectTop(rank - 1)}`;
  // One empty query would give the whole rule the state NoData, and so resolve its alerts.
  return `${item} or on () vector(0)`;
}

function formatDetail(detail: Detail, detailIndex: number, settings: Settings): string {
  const formatIfPresent = (rank: number, text: string): string =>
    `{{ with $values.${getRefId(detailIndex, rank)} }}{{ if .Labels.${detail.label} }}${text}{{ end }}{{ end }}`;
  const item = formatItem(detail);
  const otherItems = RANKS.slice(1).map((rank) => formatIfPresent(rank, `, ${item}`));
  const link = formatIndexerLink(detail, settings, ".Labels.indexer");
  return formatIfPresent(1, ` ${detail.heading}: ${item}${otherItems.join("")}.${link}`);
}

function buildRule(alert: Alert, settings: Settings, labels: Labels, datasourceUid: string): object {
  const details = alert.details ?? [];
  const itemQueries = details.flatMap((detail, index) =>
    RANKS.map((rank) => buildQuery(getRefId(index, rank), selectRankedItem(detail, rank, settings), datasourceUid)),
  );
  const text = buildText(alert, details.map((detail, index) => formatDetail(detail, index, settings)).join(""));
  const annotations = Object.entries({ ...text, ...buildLinks(alert, settings) }).map(([key, template]) => [
    key,
    template.replaceAll("{{ $value ", "{{ $values.A.Value "),
  ]);
  return {
    uid: alert.name,
    title: alert.name,
    condition: "B",
    data: [
      buildQuery("A", alert.expr, datasourceUid),
      {
        refId: "B",
        datasourceUid: "__expr__",
        relativeTimeRange: { from: 0, to: 0 },
        // As in Prometheus, any result fires, even 0.
        model: { refId: "B", type: "math", expression: "is_number($A)" },
      },
      ...itemQueries,
    ],
    for: `${alert.holdOffMinutes}m`,
    // Query A is empty in the healthy state. `ERROR_REPORTING_ALERT` reports missing metrics.
    noDataState: "OK",
    execErrState: alert.name === ERROR_REPORTING_ALERT ? "Error" : "KeepLast",
    labels: { ...labels, severity: alert.severity },
    annotations: Object.fromEntries(annotations),
  };
}

function buildRules(settings: Settings, labels: Labels, datasourceUid: string): object[] {
  const linked = { ...settings, dashboardBaseUrl: settings.dashboardBaseUrl || EXTERNAL_URL };
  return buildAlerts(settings).map((alert) => buildRule(alert, linked, labels, datasourceUid));
}

export function buildProvisioningGroup(settings: Settings, labels: Labels, datasourceUid: string): object {
  const rules = buildRules(settings, labels, datasourceUid);
  return { orgId: 1, name: GROUP_NAME, folder: "Azure AI Search", interval: "1m", rules };
}

export function renderProvisioningFile(settings: Settings, labels: Labels, datasourceUid: string): string {
  const groups = [buildProvisioningGroup(settings, labels, datasourceUid)];
  return renderYaml({ apiVersion: 1, groups }, buildAlerts(settings));
}

/** The API schema requires the `location` fields, although Grafana takes them from the request path and token. */
export function renderApiBody(settings: Settings, labels: Labels, datasourceUid: string): string {
  const location = { orgID: 1, folderUID: GROUP_NAME, ruleGroup: GROUP_NAME };
  const rules = buildRules(settings, labels, datasourceUid).map((rule) => ({ ...location, ...rule }));
  return `${JSON.stringify({ title: GROUP_NAME, folderUid: GROUP_NAME, interval: 60, rules }, null, 2)}\n`;
}
