// An alert's annotations: its text and its links. A link is absolute, or omitted.

import { SERVICE_LABEL } from "../promql.ts";
import type { Alert, Detail } from "./alert.ts";
import { PLACEHOLDERS, type Settings } from "./settings.ts";

/** The most items in each list of a description. */
export const MAX_DETAIL_ITEMS = 3;

const SERVICE_PARAMETERS =
  `var-${SERVICE_LABEL}={{ $labels.${SERVICE_LABEL} | urlquery }}` +
  "{{ if $labels.cluster }}&var-cluster={{ $labels.cluster | urlquery }}{{ end }}";
const DASHBOARD_PATH = `{{ if $labels.${SERVICE_LABEL} }}azure-search-service?${SERVICE_PARAMETERS}{{ else }}azure-search-fleet{{ end }}`;

/** One item of a list, in a template whose dot is a sample. */
export function formatItem({ label, valueTemplate }: Detail): string {
  return `{{ .Labels.${label} }}${valueTemplate ? ` (${valueTemplate})` : ""}`;
}

/** A link to the dashboard of the indexer that the template pipeline `indexer` names. */
export function formatIndexerLink(detail: Detail, { dashboardBaseUrl }: Settings, indexer: string): string {
  if (!detail.linksToIndexer || !dashboardBaseUrl) return "";
  const link = ` See ${dashboardBaseUrl}/d/azure-search-indexer?${SERVICE_PARAMETERS}&var-indexer={{ ${indexer} | urlquery }}`;
  // The chart removes what is between these markers when it has no base URL.
  return dashboardBaseUrl === PLACEHOLDERS.dashboardBaseUrl ? `@link@${link}@/link@` : link;
}

/** `details` is the format's template for the alert's lists. */
export function buildText({ summary, description, action }: Alert, details: string = ""): Record<string, string> {
  return { summary, description: `${description}${details}${action ? ` ${action}` : ""}` };
}

export function formatRunbookUrl({ name }: Alert, baseUrl: string): string {
  return `${baseUrl}#${name.toLowerCase()}`;
}

export function formatDashboardUrl(baseUrl: string): string {
  return `${baseUrl}/d/${DASHBOARD_PATH}`;
}

export function buildLinks(alert: Alert, { runbookBaseUrl, dashboardBaseUrl }: Settings): Record<string, string> {
  return {
    ...(runbookBaseUrl && { runbook_url: formatRunbookUrl(alert, runbookBaseUrl) }),
    ...(dashboardBaseUrl && { dashboard_url: formatDashboardUrl(dashboardBaseUrl) }),
  };
}
