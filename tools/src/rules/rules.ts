// The rule groups from which every output format is rendered.

import { Metrics } from "../promql.ts";
import type { Alert } from "./alert.ts";
import { buildExporterAlerts } from "./alerts/exporter.ts";
import { buildGuardAlerts } from "./alerts/guard.ts";
import { buildHealthAlerts } from "./alerts/health.ts";
import { buildLimitAlerts } from "./alerts/limits.ts";
import { buildQuotaAlerts } from "./alerts/quota.ts";
import { buildRuntimeAlerts } from "./alerts/runtime.ts";
import type { Settings } from "./settings.ts";

export const GROUP_NAME = "azure-search-exporter";
export const GENERATED_NOTICE = "Generated from tools/src/rules by `npm run rules`. See docs/alerts.md.";

/** Azure Managed Prometheus allows 20 alerts in a group. */
export interface Group {
  readonly name: "quota" | "indexers" | "service";
  /** Omitted to use Prometheus's global evaluation interval. */
  readonly interval?: string;
  readonly alerts: Alert[];
}

export function buildGroups(settings: Settings): Group[] {
  const context = { settings, metrics: new Metrics(settings.selector) };
  return [
    { name: "quota", alerts: [...buildQuotaAlerts(context), ...buildGuardAlerts(context)] },
    // Only the spike reads per-indexer series. A separate, slower group costs less and cannot delay a critical alert.
    { name: "indexers", interval: "2m", alerts: [...buildRuntimeAlerts(context), ...buildHealthAlerts(context)] },
    { name: "service", alerts: [...buildLimitAlerts(context), ...buildExporterAlerts(context)] },
  ];
}

export function buildAlerts(settings: Settings): Alert[] {
  return buildGroups(settings).flatMap((group) => group.alerts);
}
