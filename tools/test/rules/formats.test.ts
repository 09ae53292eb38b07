// The scenarios test the rule file. These tests check that the other formats have the same rules and settings.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { parse } from "yaml";
import { THRESHOLDS } from "../../src/rules/settings.ts";
import { CHART_DIRECTORY, REPOSITORY_ROOT } from "../../src/files.ts";
import { runProgram, createTemporaryDirectory } from "../process.ts";
import { parseRules, type PrometheusRule, getPromtoolPath, readRules, RULE_FILE } from "./promtool.ts";

const BICEP = join(REPOSITORY_ROOT, "deploy/rules/azure-managed-prometheus.bicep");
const SELECTOR = 'namespace="search", pod=~"blue-azure-search-exporter-[^-]+-[^-]+"';
const LINKS = { runbookBaseUrl: "https://wiki.example/it's?a=1&b=2", dashboardBaseUrl: "https://grafana.example" };
const CHANGED = Object.fromEntries(Object.entries(THRESHOLDS).map(([name, { default: value }]) => [name, value + 1]));
const alertLabels = { team: "search" };
const SETTINGS = { ...CHANGED, ...LINKS, selector: SELECTOR };

const directory = createTemporaryDirectory();
after(() => directory.remove());

function resolveTemporaryPath(name: string): string {
  return join(directory.path, name);
}

function runGenerator(...args: string[]): Promise<string> {
  return runProgram("node", join(REPOSITORY_ROOT, "tools/src/rules/main.ts"), ...args);
}

await runGenerator(
  `--out=${directory.path}`,
  "--grafana-datasource=mimir",
  "--label=team=search",
  ...Object.entries(SETTINGS).map(([name, value]) => `--set=${name}=${value}`),
);
const customRules = readRules(resolveTemporaryPath("prometheus.yaml"));

function renderChart(template: string, extraValues: object): Promise<string> {
  const values = {
    image: { repository: "example" },
    config: { services: [{ endpoint: "https://contoso.search.windows.net" }] },
    workloadIdentity: { clientId: "00000000-0000-0000-0000-000000000000" },
    ...extraValues,
  };
  const path = resolveTemporaryPath("values.json");
  writeFileSync(path, JSON.stringify(values));
  const options = ["--namespace=search", `--values=${path}`, `--show-only=templates/${template}.yaml`];
  return runProgram("helm", "template", "blue", CHART_DIRECTORY, ...options);
}

async function renderChartRules(prometheusRule: object, extraValues: object = {}): Promise<PrometheusRule[]> {
  return parseRules(await renderChart("prometheusrule", { prometheusRule, ...extraValues }));
}

interface GrafanaRule extends Pick<PrometheusRule, "labels" | "annotations"> {
  uid: string;
  title: string;
  data: { refId: string; model: { expr?: string } }[];
}

function readGrafanaRules(path: string): GrafanaRule[] {
  return parse(readFileSync(path, "utf8")).groups[0].rules;
}

async function renderChartProvisioning(values: object): Promise<{ rules: GrafanaRule[]; deleteRules: object[] }> {
  const configMap = parse(await renderChart("grafana-alerts", { grafanaAlerts: { enabled: true, ...values } }));
  assert.equal(configMap.metadata.labels.grafana_alert, "1");
  const { groups, deleteRules } = parse(configMap.data["blue-azure-search-exporter.search.yaml"]);
  return { rules: groups[0].rules, deleteRules };
}

function addReleaseLabels<Rule extends { labels: object }>(rule: Rule): Rule {
  return { ...rule, labels: { ...rule.labels, namespace: "search", release: "blue" } };
}

function getBicepDiagnostics(bicepFile: string): string {
  const { status, stderr } = spawnSync("bicep", ["build", bicepFile, "--outdir", directory.path], { encoding: "utf8" });
  assert.equal(status, 0, stderr);
  return stderr;
}

interface AzureRule extends Omit<PrometheusRule, "expr"> {
  expression: string;
  enabled: boolean;
  actions: object[];
}

/** The rules that Azure would receive. Bicep evaluates only parameter files offline, so this converts the template. */
async function evaluateBicepRules(parameters: object): Promise<AzureRule[]> {
  const overrides = new Map(
    Object.entries({ workspaceId: "w", actionGroupId: "on-call", location: "us", ...parameters }),
  );
  const variables = readFileSync(BICEP, "utf8")
    .replaceAll(/^@\w+\((\[[^\]]*\]|.*)\)\n/gm, "")
    .replaceAll(/^param (\w+) \w+(.*)/gm, (_, name: string, defaultValue: string) => {
      return `var ${name}${overrides.has(name) ? ` = json('''${JSON.stringify(overrides.get(name))}''')` : defaultValue}`;
    })
    .replaceAll(/^resource (\w+) .*/gm, "var $1 = {");
  writeFileSync(resolveTemporaryPath("stub.bicep"), "param groups array\n");
  writeFileSync(
    resolveTemporaryPath("test.bicepparam"),
    `using 'stub.bicep'\n${variables}param groups = [quotaGroup, indexersGroup, serviceGroup]`,
  );
  await runProgram("bicep", "build-params", resolveTemporaryPath("test.bicepparam"));
  const output = JSON.parse(readFileSync(resolveTemporaryPath("test.json"), "utf8"));
  const groups: { properties: { rules: AzureRule[] } }[] = output.parameters.groups.value;
  assert(groups.every((group) => group.properties.rules.length <= 20));
  return groups.flatMap((group) => group.properties.rules);
}

/** Normalizes each expression with promtool, which also sorts its matchers. */
function formatExpressions(expressions: string[]): Promise<string[]> {
  return Promise.all(
    expressions.map((expr) => runProgram(getPromtoolPath(3), "--experimental", "promql", "format", expr)),
  );
}

test("each setting changes the rules", async () => {
  const shipped = readFileSync(RULE_FILE, "utf8");
  for (const [name, value] of Object.entries(SETTINGS)) {
    await runGenerator(`--out=${resolveTemporaryPath("one")}`, `--set=${name}=${value}`);
    assert.notEqual(readFileSync(resolveTemporaryPath("one/prometheus.yaml"), "utf8"), shipped, name);
  }
});

test("rules with other settings are valid, and the selector narrows every series", async () => {
  await runProgram(getPromtoolPath(2), "check", "rules", resolveTemporaryPath("prometheus.yaml"));
  const series = readFileSync(resolveTemporaryPath("prometheus.yaml"), "utf8")
    .replaceAll("\\", "")
    .matchAll(/azure_search_\w+(.{0,20})/g);
  assert.deepEqual(new Set(series.map((match) => match[1])), new Set([`{${SELECTOR}`.slice(0, 20)]));
});

test("generator rejects an invalid setting with a remediation", async () => {
  const invalidCases: [string, RegExp][] = [
    ["overdue=5", /NAME is one of .*overdueMinutes/],
    ["overdueMinutes", /write NAME=VALUE/],
    ["overdueMinutes=5m", /whole number from 1 to 1440/],
    ["limitPercent=0.9", /whole number from 1 to 100/],
    ["limitPercent=101", /whole number from 1 to 100/],
    ["dashboardBaseUrl=grafana", /full address/],
    ['selector={job="a"}', /no braces/],
  ];
  for (const [assignment, message] of invalidCases) {
    await assert.rejects(runGenerator(`--out=${resolveTemporaryPath("bad")}`, `--set=${assignment}`), message);
  }
  for (const label of ["team", "severity=page", "cost-center=1"]) {
    await assert.rejects(runGenerator(`--out=${resolveTemporaryPath("bad")}`, `--label=${label}`), /write NAME=VALUE/);
  }
  await assert.rejects(runGenerator("--set=overdueMinutes=5"), /need --out/);
});

test("PrometheusRule contains the same rules as the rule file", () => {
  assert.deepEqual(readRules(resolveTemporaryPath("prometheusrule.yaml")), customRules);
});

test("Grafana formats contain the same rules, with supported templates only", () => {
  const provisioned = parse(readFileSync(resolveTemporaryPath("grafana-provisioning.yaml"), "utf8")).groups[0].rules;
  for (const rules of [provisioned, JSON.parse(readFileSync(resolveTemporaryPath("grafana-api.json"), "utf8")).rules]) {
    assert.equal(rules.length, customRules.length);
    for (const [index, { alert, expr, for: holdOff, labels }] of customRules.entries()) {
      const rule = rules[index];
      const [{ model, datasourceUid }] = rule.data;
      assert.deepEqual([rule.title, model.expr, rule.for, rule.labels], [alert, expr, holdOff, labels]);
      assert.deepEqual([datasourceUid, rule.noDataState], ["mimir", "OK"]);
      assert.match(rule.uid, /^[\w-]{1,40}$/);
      assert.doesNotMatch(JSON.stringify(rule.annotations), /\| query|\$value\b/);
    }
    assert.equal(rules.filter((rule: { execErrState: string }) => rule.execErrState !== "KeepLast").length, 1);
  }
});

test("chart renders the same rules, scoped to its release's pods", async () => {
  assert.deepEqual(
    await renderChartRules({ thresholds: CHANGED, alertLabels, ...LINKS }),
    customRules.map(addReleaseLabels),
  );
});

test("without its monitor, the chart has the shipped rules", async () => {
  assert.deepEqual(
    await renderChartRules({}, { monitor: { enabled: false } }),
    readRules(RULE_FILE).map(addReleaseLabels),
  );
});

test("chart renders the same Grafana rules, with UIDs of its own", async () => {
  const { rules } = await renderChartProvisioning({
    thresholds: CHANGED,
    alertLabels,
    datasourceUid: "mimir",
    ...LINKS,
  });
  const expected = readGrafanaRules(resolveTemporaryPath("grafana-provisioning.yaml")).map(addReleaseLabels);
  assert.deepEqual(
    rules.map((rule) => ({ ...rule, uid: rule.title })),
    expected,
  );
  assert.equal(new Set(rules.map(({ uid }) => uid)).size, rules.length);
  for (const { uid } of rules) assert.match(uid, /^\w{1,31}-[0-9a-f]{8}$/);
});

test("chart deletes a disabled Grafana rule", async () => {
  const [first, ...others] = (await renderChartProvisioning({})).rules;
  const actual = await renderChartProvisioning({ disabledAlerts: [first?.title] });
  assert.deepEqual(actual, { rules: others, deleteRules: [{ orgId: 1, uid: first?.uid }] });
});

test("Grafana templates parse, and use exactly the rule's queries", async () => {
  const rules = readGrafanaRules(join(REPOSITORY_ROOT, "deploy/rules/grafana-provisioning.yaml")).map((rule) => {
    const description = rule.annotations.description ?? "";
    const usedRefIds = new Set(description.matchAll(/\$values\.(list\w+)/g).map(([, refId]) => refId));
    assert.deepEqual(usedRefIds, new Set(rule.data.slice(2).map(({ refId }) => refId)), rule.title);
    // Grafana expands templates with Prometheus's engine, and defines `$values` for them.
    const template = `{{ $values := $labels }}${Object.values(rule.annotations).join()}`;
    return { alert: rule.title, expr: "vector(1)", annotations: { template } };
  });
  const path = resolveTemporaryPath("templates.json");
  writeFileSync(path, JSON.stringify({ groups: [{ name: "templates", rules }] }));
  await runProgram(getPromtoolPath(3), "check", "rules", path);
});

test("shipped rules have no relative link", () => {
  assert.doesNotMatch(readFileSync(RULE_FILE, "utf8"), /_url|\/d\/azure-search/);
});

test("chart omits a disabled alert", async () => {
  const remainingRules = await renderChartRules({ disabledAlerts: ["AzureSearchQuotaAtRisk"] });
  assert.deepEqual(
    remainingRules.map(({ alert }) => alert),
    customRules.map(({ alert }) => alert).filter((name) => name !== "AzureSearchQuotaAtRisk"),
  );
});

test("chart rejects an invalid setting with a remediation", async () => {
  await assert.rejects(renderChartRules({ thresholds: { overdue: 5 } }), /overdue is not a threshold.*overdueMinutes/);
  await assert.rejects(renderChartRules({ thresholds: { limitPercent: 0.9 } }), /whole number from 1 to 100/);
  await assert.rejects(renderChartRules({ thresholds: { limitPercent: 101 } }), /whole number from 1 to 100/);
  await assert.rejects(renderChartRules({ disabledAlerts: ["AtRisk"] }), /not an alert.*AzureSearchQuotaAtRisk/);
  await assert.rejects(renderChartRules({ selector: "{job=a}" }), /no braces/);
  await assert.rejects(renderChartRules({ alertLabels: { severity: "page" } }), /severity/);
  await assert.rejects(renderChartRules({ dashboardBaseUrl: "grafana" }), /full address/);
});

test("Bicep compiles without warnings and warns on an unknown property", () => {
  assert.equal(getBicepDiagnostics(BICEP), "");
  writeFileSync(
    resolveTemporaryPath("misspelt.bicep"),
    readFileSync(BICEP, "utf8").replace("timeToResolve", "timeToResolved"),
  );
  assert.match(getBicepDiagnostics(resolveTemporaryPath("misspelt.bicep")), /Warning.*timeToResolved/);
});

test("Bicep parameters produce the same rules, within Azure's limit of 20 per group", async () => {
  const cases: [object, PrometheusRule[]][] = [
    [{}, readRules(RULE_FILE)],
    [{ ...SETTINGS, alertLabels }, customRules],
  ];
  for (const [parameters, expected] of cases) {
    const rules = await evaluateBicepRules({ ...parameters, disabledAlerts: ["AzureSearchQuotaAtRisk"] });
    assert.deepEqual(
      await formatExpressions(rules.map((rule) => rule.expression)),
      await formatExpressions(expected.map((rule) => rule.expr)),
    );
    for (const [index, { alert, for: holdOff, labels, annotations }] of expected.entries()) {
      const rule = rules[index];
      assert(rule?.annotations.description);
      assert.deepEqual(
        [
          rule.alert,
          rule.for,
          rule.enabled,
          rule.actions,
          rule.labels,
          rule.annotations.runbook_url,
          rule.annotations.dashboard_url,
        ],
        [
          alert,
          `PT${holdOff.toUpperCase()}`,
          alert !== "AzureSearchQuotaAtRisk",
          [{ actionGroupId: "on-call" }],
          labels,
          annotations.runbook_url,
          annotations.dashboard_url,
        ],
      );
      assert.equal(rule.annotations.summary, annotations.summary);
      assert.doesNotMatch(rule.annotations.description, /\| query/);
    }
  }
});
