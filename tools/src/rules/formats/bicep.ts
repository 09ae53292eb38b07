// Azure Managed Prometheus rule groups, with every setting as a parameter. Their annotations can use only the labels
// and the value, so they have no lists.

import type { Alert, Severity } from "../alert.ts";
import { buildText, formatDashboardUrl, formatRunbookUrl } from "../annotations.ts";
import { buildGroups, GENERATED_NOTICE, type Group, GROUP_NAME } from "../rules.ts";
import { PLACEHOLDERS, STRING_SETTINGS, THRESHOLDS } from "../settings.ts";
import { formatComment } from "./yaml.ts";

const SEVERITIES: Record<Severity, number> = { critical: 0, warning: 2, info: 3 };

/** A string literal on one line, in which each placeholder becomes its parameter. */
function renderString(value: string): string {
  const escaped = value.replaceAll(/\n\s*/g, " ").replaceAll(/['\\]|\$(?=\{)/g, "\\$&");
  // The selector may be empty, and PromQL allows a comma after the last matcher but not before the first.
  const ordered = escaped.replaceAll(/\{@selector@, ([^}]+)\}/g, "{$1, @selector@}");
  return `'${ordered.replaceAll(/@(\w+)@/g, "${$1}")}'`;
}

function renderParameters(): string[] {
  const stringParameters = Object.entries(STRING_SETTINGS).map(([name, setting]) => {
    return `@description(${renderString(setting.meaning)})\nparam ${name} string = ${renderString(setting.default)}`;
  });
  const thresholds = Object.entries(THRESHOLDS).map(([name, { meaning, min, max, default: value }]) => {
    return `@description(${renderString(meaning)})\n@minValue(${min})\n@maxValue(${max})\nparam ${name} int = ${value}`;
  });
  return [...stringParameters, ...thresholds];
}

function renderRule(alert: Alert): string {
  const text = Object.entries(buildText(alert)).map(([key, value]) => `          ${key}: ${renderString(value)}`);
  const runbookUrl = renderString(formatRunbookUrl(alert, PLACEHOLDERS.runbookBaseUrl));
  return `${formatComment(alert, "      // ")}
      {
        alert: '${alert.name}'
        enabled: !contains(disabledAlerts, '${alert.name}')
        expression: ${renderString(alert.expr)}
        for: ${renderString(`PT${alert.holdOffMinutes}M`)}
        severity: ${SEVERITIES[alert.severity]}
        labels: { ...alertLabels, severity: '${alert.severity}' }
        annotations: {
${text.join("\n")}
          ...(empty(runbookBaseUrl) ? {} : { runbook_url: ${runbookUrl} })
          ...dashboardLink
        }
        actions: [{ actionGroupId: actionGroupId }]
        resolveConfiguration: { autoResolved: true, timeToResolve: 'PT1M' }
      }`;
}

function renderGroup({ name, alerts }: Group): string {
  return `resource ${name}Group 'Microsoft.AlertsManagement/prometheusRuleGroups@2023-03-01' = {
  name: ${name === "quota" ? "name" : `'\${name}-${name}'`}
  location: location
  properties: {
    description: 'Azure AI Search alerts: ${name}.'
    enabled: true
    scopes: [workspaceId]
    interval: 'PT1M'
    rules: [
${alerts.map(renderRule).join("\n")}
    ]
  }
}`;
}

export function renderBicep(): string {
  const groups = buildGroups(PLACEHOLDERS);
  const alertNames = groups.flatMap((group) => group.alerts).map((alert) => `  '${alert.name}'`);
  const dashboardUrl = renderString(formatDashboardUrl(PLACEHOLDERS.dashboardBaseUrl));
  return `// ${GENERATED_NOTICE}

@description('The resource ID of the Azure Monitor workspace that holds the metrics.')
param workspaceId string

@description('The resource ID of the action group to notify.')
param actionGroupId string

@description('The region of that workspace.')
param location string = resourceGroup().location

@description('The name of the quota rule group, and the prefix of the others.')
param name string = '${GROUP_NAME}'

@description('Labels to add to every alert, such as a team.')
param alertLabels object = {}

@description('Alerts to switch off.')
@allowed([
${alertNames.join("\n")}
])
param disabledAlerts array = []

${renderParameters().join("\n\n")}

var dashboardLink = empty(dashboardBaseUrl) ? {} : { dashboard_url: ${dashboardUrl} }

${groups.map(renderGroup).join("\n\n")}
`;
}
