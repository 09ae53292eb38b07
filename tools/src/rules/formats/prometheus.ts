// The output formats that Prometheus evaluates.

import { Metrics, SERVICE_LABEL } from "../../promql.ts";
import type { Detail } from "../alert.ts";
import { buildLinks, buildText, formatIndexerLink, formatItem, MAX_DETAIL_ITEMS } from "../annotations.ts";
import { buildAlerts, buildGroups, GROUP_NAME } from "../rules.ts";
import type { Labels, Settings } from "../settings.ts";
import { renderYaml } from "./yaml.ts";

/** A template that queries the items of `detail` for the alert's own service or cluster, and lists them. */
function formatDetail(detail: Detail, settings: Settings): string {
  const labels = detail.scope === "service" ? ["cluster", SERVICE_LABEL] : ["cluster"];
  const matchers = labels.map((label, index) => `${label}=%[${index + 1}]q`);
  const items = detail.buildExpr(new Metrics(settings.selector, ...matchers)).replaceAll(/\n\s*/g, " ");
  const labelValues = labels.map((label) => `$labels.${label}`).join(" ");
  const query = `printf \`sort_desc(topk(${MAX_DETAIL_ITEMS}, ${items}))\` ${labelValues} | query`;
  const sorted = detail.valueTemplate ? query : `${query} | sortByLabel "${detail.label}"`;
  const list = `{{ range $i, $_ := . }}{{ if $i }}, {{ end }}${formatItem(detail)}{{ end }}`;
  const link = formatIndexerLink(detail, settings, '. | first | label "indexer"');
  return `{{ with ${sorted} }} ${detail.heading}: ${list}.${link}{{ end }}`;
}

export function buildRuleGroups(settings: Settings, labels: Labels): object[] {
  return buildGroups(settings).map(({ name, interval, alerts }) => ({
    name: `azure-search-${name}`,
    interval,
    rules: alerts.map((alert) => {
      const details = (alert.details ?? []).map((detail) => formatDetail(detail, settings));
      return {
        alert: alert.name,
        expr: alert.expr,
        for: `${alert.holdOffMinutes}m`,
        labels: { ...labels, severity: alert.severity },
        annotations: { ...buildText(alert, details.join("")), ...buildLinks(alert, settings) },
      };
    }),
  }));
}

export function renderRuleFile(settings: Settings, labels: Labels): string {
  return renderYaml({ groups: buildRuleGroups(settings, labels) }, buildAlerts(settings));
}

export function renderPrometheusRule(settings: Settings, labels: Labels): string {
  const resource = {
    apiVersion: "monitoring.coreos.com/v1",
    kind: "PrometheusRule",
    metadata: { name: GROUP_NAME, labels: { "app.kubernetes.io/name": GROUP_NAME } },
    spec: { groups: buildRuleGroups(settings, labels) },
  };
  return renderYaml(resource, buildAlerts(settings));
}
