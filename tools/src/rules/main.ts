// Writes the rules: the repository's own files, or with --out a user's copy with other settings.

import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { CHART_DIRECTORY, checkDrift, type GeneratedFile, REPOSITORY_ROOT, writeFiles } from "../files.ts";
import { renderBicep } from "./formats/bicep.ts";
import { renderChartData } from "./formats/chart.ts";
import { renderApiBody, renderProvisioningFile } from "./formats/grafana.ts";
import { renderPrometheusRule, renderRuleFile } from "./formats/prometheus.ts";
import { type Labels, parseLabels, parseSettings, type Settings, UsageError } from "./settings.ts";

const RULES_DIRECTORY = join(REPOSITORY_ROOT, "deploy/rules");
const USAGE = `Usage: npm run rules -- --out DIRECTORY [--set NAME=VALUE]... [--label NAME=VALUE]... [--grafana-datasource UID]
       npm run rules [-- --check]    Rewrites, or checks, the repository's own files.
docs/alerts.md lists the settings.`;

/** The output formats that take no parameters, rendered with `settings` substituted. */
function renderStaticFormats(
  directory: string,
  settings: Settings,
  labels: Labels,
  datasourceUid: string = "prometheus",
): GeneratedFile[] {
  return [
    [join(directory, "prometheus.yaml"), renderRuleFile(settings, labels)],
    [join(directory, "prometheusrule.yaml"), renderPrometheusRule(settings, labels)],
    [join(directory, "grafana-provisioning.yaml"), renderProvisioningFile(settings, labels, datasourceUid)],
    [join(directory, "grafana-api.json"), renderApiBody(settings, labels, datasourceUid)],
  ];
}

function renderShippedFiles(): GeneratedFile[] {
  return [
    ...renderStaticFormats(RULES_DIRECTORY, parseSettings([]), {}),
    [join(RULES_DIRECTORY, "azure-managed-prometheus.bicep"), renderBicep()],
    [join(CHART_DIRECTORY, "files/rules.yaml"), renderChartData()],
  ];
}

function main(): void {
  const { values } = parseArgs({
    options: {
      out: { type: "string" },
      set: { type: "string", multiple: true },
      label: { type: "string", multiple: true },
      "grafana-datasource": { type: "string" },
      check: { type: "boolean" },
      help: { type: "boolean" },
    },
  });
  const { out, set, label, "grafana-datasource": datasourceUid, check, help } = values;
  if (help) {
    console.log(USAGE);
  } else if (out !== undefined && !check) {
    // npm runs scripts in tools/, but --out is relative to the caller's working directory.
    const directory = resolve(process.env.INIT_CWD ?? ".", out);
    writeFiles(renderStaticFormats(directory, parseSettings(set ?? []), parseLabels(label ?? []), datasourceUid));
  } else if ((out ?? set ?? label ?? datasourceUid) !== undefined) {
    throw new UsageError(`Other settings need --out, and do not go with --check.\n${USAGE}`);
  } else if (check) {
    checkDrift(renderShippedFiles(), "rules");
  } else {
    writeFiles(renderShippedFiles());
  }
}

try {
  main();
} catch (error) {
  // Node's errors for an invalid option or an unwritable directory have a `code`. Others are bugs: keep the stack.
  if (!(error instanceof UsageError || (error instanceof Error && "code" in error))) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
