// The rules with a placeholder for each setting, which the chart's templates/_alerts.tpl substitutes.

import { PLACEHOLDERS, THRESHOLDS } from "../settings.ts";
import { buildProvisioningGroup, EXTERNAL_URL } from "./grafana.ts";
import { buildRuleGroups } from "./prometheus.ts";
import { renderYaml } from "./yaml.ts";

export function renderChartData(): string {
  return renderYaml({
    thresholds: THRESHOLDS,
    grafanaExternalUrl: EXTERNAL_URL,
    groups: {
      prometheusRule: buildRuleGroups(PLACEHOLDERS, {}),
      grafanaAlerts: [buildProvisioningGroup(PLACEHOLDERS, {}, "@datasourceUid@")],
    },
  });
}
