// The service's other limits. Indexes, indexers and data sources fill up together, so they share one alert.

import { aggregate, joinLines, type Metrics } from "../../promql.ts";
import { type Alert, type Context, SERVICE_NAME } from "../alert.ts";
import { RESTART_RANGE, SERVICE_LABELS } from "../expressions.ts";

function buildLimitAlert({ metrics, settings }: Context, name: string, kind: string, suffix: string): Alert {
  const selectNearlyFull = (scoped: Metrics, labels: string): string => {
    const utilization = joinLines(
      scoped.selectLast(`service_resource_usage${suffix}`, RESTART_RANGE),
      `/ (${scoped.selectLast(`service_resource_limit${suffix}`, RESTART_RANGE)} > 0)`,
    );
    return `${aggregate("max", labels, utilization)} >= ${settings.limitPercent} / 100`;
  };
  return {
    name,
    severity: "warning",
    comment: `The highest utilization among the ${kind} limits.`,
    expr: selectNearlyFull(metrics, SERVICE_LABELS),
    holdOffMinutes: settings.limitHoldOffMinutes,
    summary: `One of the ${kind} limits of ${SERVICE_NAME} is nearly full.`,
    description: `${SERVICE_NAME} is at {{ $value | humanizePercentage }} of its fullest ${kind} limit.`,
    details: [
      {
        heading: "Nearly full",
        scope: "service",
        label: "resource",
        valueTemplate: "{{ .Value | humanizePercentage }}",
        buildExpr: (scoped) => selectNearlyFull(scoped, `${SERVICE_LABELS}, resource`),
      },
    ],
  };
}

export function buildLimitAlerts(context: Context): Alert[] {
  return [
    buildLimitAlert(context, "AzureSearchObjectLimitNearlyFull", "object", ""),
    buildLimitAlert(context, "AzureSearchStorageNearlyFull", "storage", "_bytes"),
  ];
}
