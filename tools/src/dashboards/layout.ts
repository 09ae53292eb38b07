// Shared dashboard structure: variables, time settings and links.

import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import { Metrics, SERVICE_LABEL } from "../promql.ts";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };
export const SERVICE_MATCHER = `${SERVICE_LABEL}="$${SERVICE_LABEL}"`;
export const CLUSTER_MATCHER = 'cluster=~"$cluster"';
const TAG = "azure-search-exporter";

type DashboardName = "fleet" | "service" | "indexer";

function createVariable(name: string, label: string, series: string): grafana.QueryVariableBuilder {
  return new grafana.QueryVariableBuilder(name)
    .label(label)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${name})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalCaseInsensitiveAsc);
}

function createVariables(name: DashboardName): grafana.QueryVariableBuilder[] {
  // `.*` also matches series that have no cluster label.
  const cluster = createVariable("cluster", "Cluster", new Metrics().select("up"))
    .includeAll(true)
    .allValue(".*")
    .current({ text: "All", value: "$__all" });
  const service = createVariable(SERVICE_LABEL, "Service", new Metrics(CLUSTER_MATCHER).select("up"));
  const indexer = createVariable(
    "indexer",
    "Indexer",
    new Metrics(CLUSTER_MATCHER, SERVICE_MATCHER).select("indexer_runtime_used_seconds"),
  );
  return { fleet: [cluster], service: [cluster, service], indexer: [cluster, service, indexer] }[name];
}

/** Marks the periods in which an alert fires. Only Prometheus-evaluated rules write `ALERTS`. */
function createAlertAnnotation(name: DashboardName): grafana.AnnotationQueryBuilder {
  const scope = name === "fleet" ? 'severity="critical"' : SERVICE_MATCHER;
  const alerts = `ALERTS{alertname=~"AzureSearch.+", alertstate="firing", ${CLUSTER_MATCHER}, ${scope}}`;
  return new grafana.AnnotationQueryBuilder()
    .name("Alerts")
    .datasource(DATASOURCE)
    .enable(true)
    .iconColor("red")
    .expr(`group by (alertname, ${SERVICE_LABEL}) (${alerts})`)
    .step("2m")
    .titleFormat("{{alertname}}")
    .textFormat(`{{${SERVICE_LABEL}}}`);
}

export function buildRow(title: string): grafana.RowPanel {
  return new grafana.RowBuilder(title).build();
}

/** Panels are laid out in order, from left to right. */
export function buildDashboard(
  name: DashboardName,
  description: string,
  panels: (grafana.Panel | grafana.RowPanel)[],
): grafana.Dashboard {
  const dashboardLinks = new grafana.DashboardLinkBuilder("Azure AI Search")
    .type(grafana.DashboardLinkType.Dashboards)
    .tags([TAG])
    .includeVars(true)
    .keepTime(true);
  const datasource = new grafana.DatasourceVariableBuilder("datasource").label("Data source").type(DATASOURCE.type);
  const builder = new grafana.DashboardBuilder(`Azure AI Search / ${name.charAt(0).toUpperCase()}${name.slice(1)}`)
    .uid(`azure-search-${name}`)
    .description(description)
    .tags([TAG])
    .timezone("utc")
    .time({ from: "now-24h", to: "now" })
    .refresh("1m")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(dashboardLinks)
    .annotation(createAlertAnnotation(name))
    .variables([datasource, ...createVariables(name)]);
  for (const [index, panel] of panels.entries()) {
    const id = index + 1;
    if ("collapsed" in panel) builder.withRow({ build: () => ({ ...panel, id }) });
    else builder.withPanel({ build: () => ({ ...panel, id }) });
  }
  return builder.build();
}

/** A link from a table's cell to the dashboard of the service or indexer that it names. */
export function buildCellLink(name: "service" | "indexer"): { title: string; url: string } {
  const cell = "${__value.raw:percentencode}";
  const variables =
    name === "service" ? `var-${SERVICE_LABEL}=${cell}` : `\${${SERVICE_LABEL}:queryparam}&var-indexer=${cell}`;
  return {
    title: `Open this ${name}`,
    url: `/d/azure-search-${name}?${variables}&\${cluster:queryparam}&\${datasource:queryparam}&\${__url_time_range}`,
  };
}
