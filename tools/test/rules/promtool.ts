// Converts a scenario to a promtool test that asserts when each alert fires, and that no other alert does.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { REPOSITORY_ROOT } from "../../src/files.ts";
import { renderRuleFile } from "../../src/rules/formats/prometheus.ts";
import { parseSettings } from "../../src/rules/settings.ts";
import { createTemporaryDirectory, runProgram } from "../process.ts";
import { addAlertingSamples } from "./alerting-samples.ts";
import { parseTime, type Samples } from "./samples.ts";

export const RULE_FILE = join(REPOSITORY_ROOT, "deploy/rules/prometheus.yaml");

export interface PrometheusRule {
  alert: string;
  expr: string;
  for: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** The rules in a rule file's text, or in a PrometheusRule's. */
export function parseRules(text: string): PrometheusRule[] {
  const content = parse(text);
  return (content.spec ?? content).groups.flatMap((group: { rules: PrometheusRule[] }) => group.rules);
}

export function readRules(path: string): PrometheusRule[] {
  return parseRules(readFileSync(path, "utf8"));
}

/** One service as exported by one pod. */
export interface Target {
  pod?: string;
  job?: string;
  cluster?: string;
  service?: string;
  /** Undefined for a failed scrape, or a pod that does not exist. */
  scrape: (now: number) => Samples | undefined;
}

export interface ExpectedAlert {
  /** Without `AzureSearch`. */
  alert: string;
  /** Null for an alert that names no service. */
  service?: string | null;
  cluster?: string;
  from: string;
  /** The first evaluation at which it no longer fires. Left out if it fires to the end. */
  until?: string;
  /** Prometheus 2 includes a range's left edge, so what waits for a sample to expire takes one step longer. */
  onPrometheus2?: { from: string } | { until: string };
  /** Its description when it first fires. */
  description?: string;
  /** Checked with `description`. */
  dashboardUrl?: string;
}

export interface Scenario {
  name: string;
  end: string;
  /** Minutes between scrapes, and between evaluations. */
  step?: number;
  /** Rule settings that differ from the defaults, such as `overdueMinutes=60`. */
  settings?: string[];
  targets: Target[];
  expectedAlerts: ExpectedAlert[];
}

function listMinutes(step: number, first: number, last: number): number[] {
  return Array.from({ length: (last - first) / step + 1 }, (_, index) => first + index * step);
}

function buildInputSeries(target: Target, end: number, step: number, ruleText: string): object[] {
  const { pod = "a", job = "exporter", cluster, service = "contoso", scrape } = target;
  const scrapes = addAlertingSamples(
    listMinutes(step, 0, end).map((now) => scrape(now) ?? {}),
    step,
  );
  const targetLabels = `${cluster ? `cluster="${cluster}",` : ""}job="${job}",instance="${pod}:18640",pod="${pod}"`;
  return [...new Set(scrapes.flatMap(Object.keys))].flatMap((key) => {
    const [name = "", seriesLabels = "}"] = key.split("{");
    // Loading series that no rule reads would take most of the test's time.
    if (!ruleText.includes(`azure_search_${name}`)) return [];
    const serviceLabel = name.startsWith("exporter_") ? "" : `search_service=${JSON.stringify(service)},`;
    // Prometheus marks a series stale in the first scrape that lacks it.
    const values = scrapes.map((now, index) => now[key] ?? (scrapes[index - 1]?.[key] === undefined ? "_" : "stale"));
    return { series: `azure_search_${name}{${targetLabels},${serviceLabel}${seriesLabels}`, values: values.join(" ") };
  });
}

function buildPromtoolTest(scenario: Scenario, version: number, ruleText: string): object {
  const { end, step = 1, targets, expectedAlerts } = scenario;
  const rules = parseRules(ruleText);
  const expected = expectedAlerts.map((span) => {
    const { alert, service = "contoso", cluster, description, dashboardUrl } = span;
    const { from, until } = { ...span, ...(version === 2 && span.onPrometheus2) };
    const rule = rules.find((candidate) => candidate.alert === `AzureSearch${alert}`);
    assert(rule, `there is no alert AzureSearch${alert}`);
    const labels = {
      ...rule.labels,
      ...(cluster && { cluster }),
      ...(service !== null && { search_service: service }),
    };
    const pairs = Object.entries({ alertname: rule.alert, alertstate: "firing", ...labels });
    const series = `{${pairs.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(",")}}`;
    const minutes = listMinutes(step, parseTime(from), until ? parseTime(until) - step : parseTime(end));
    return { rule, service, labels, series, description, dashboardUrl, first: parseTime(from), minutes };
  });

  const firing = 'ALERTS{alertstate="firing"}';
  const minute = `(timestamp(${firing}) / 60)[${parseTime(end) + step}m:${step}m]`;
  const buildTimelineTest = (expr: string, value: (minutes: number[]) => number): object => ({
    expr,
    eval_time: `${parseTime(end)}m`,
    exp_samples: [...Map.groupBy(expected, (span) => span.series)].map(([labels, spans]) => ({
      labels,
      value: value(spans.flatMap((span) => span.minutes)),
    })),
  });

  return {
    interval: `${step}m`,
    input_series: targets.flatMap((target) => buildInputSeries(target, parseTime(end), step, ruleText)),
    promql_expr_test: [
      buildTimelineTest(`min_over_time(${minute})`, (minutes) => Math.min(...minutes)),
      buildTimelineTest(`max_over_time(${minute})`, (minutes) => Math.max(...minutes)),
      buildTimelineTest(`count_over_time(${minute})`, (minutes) => minutes.length),
    ],
    alert_rule_test: expected
      .filter((span) => span.description)
      .map(({ rule, service, labels, description, dashboardUrl, first }) => {
        const summary = rule.annotations.summary?.replace("{{ $labels.search_service }}", service ?? "");
        const annotations = { ...rule.annotations, summary, description, dashboard_url: dashboardUrl };
        return {
          alertname: rule.alert,
          eval_time: `${first}m`,
          exp_alerts: [{ exp_labels: labels, exp_annotations: annotations }],
        };
      }),
  };
}

export function getPromtoolPath(version: number): string {
  const directory = process.env[`PROMETHEUS${version}_BIN`];
  assert(directory, `Set PROMETHEUS${version}_BIN to the directory that contains promtool ${version}.`);
  return join(directory, "promtool");
}

export async function verifyScenario(scenario: Scenario, version: number): Promise<void> {
  using directory = createTemporaryDirectory();
  const path = join(directory.path, "test.json");
  const ruleFile = join(directory.path, "rules.yaml");
  const ruleText = renderRuleFile(parseSettings(scenario.settings ?? []), {});
  writeFileSync(ruleFile, ruleText);
  const interval = `${scenario.step ?? 1}m`;
  writeFileSync(
    path,
    JSON.stringify({
      rule_files: [ruleFile],
      evaluation_interval: interval,
      tests: [buildPromtoolTest(scenario, version, ruleText)],
    }),
  );
  await runProgram(getPromtoolPath(version), "test", "rules", path);
}
