import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";
import { parseAllDocuments } from "yaml";
import { CHART_DIRECTORY, REPOSITORY_ROOT } from "../../src/files.ts";
import { runProgram, createTemporaryDirectory } from "../process.ts";
import { listPanels, validateDashboards } from "./schema.ts";

const NAMES = ["fleet", "indexer", "service"];

function readDashboard(name: string): string {
  return readFileSync(join(REPOSITORY_ROOT, `dashboards/${name}.json`), "utf8");
}

const dashboards = NAMES.map((name): Dashboard => JSON.parse(readDashboard(name)));

function listVariables(dashboard: Dashboard | undefined): string[] {
  return dashboard?.templating?.list?.map(({ name }) => name) ?? [];
}

test("dashboards conform to Grafana's schema", () => validateDashboards(...dashboards));

test("schema validation rejects an invalid key or value at every level", async () => {
  const invalidCases = [
    ['"timezone"', '"timezome"'],
    ['"mode": "absolute"', '"mode": "absolutely"'],
    ['"graphMode"', '"graphMood"'],
    ['"lineWidth"', '"lineWith"'],
    ['"custom.width"', '"custom.breadth"'],
  ] as const;
  const broken = invalidCases.reduce((json, [valid, invalid]) => json.replace(valid, invalid), readDashboard("fleet"));
  // The compiler reports only the first error in a literal, and the first two cases are in the same literal.
  const diagnostics = await validateDashboards(JSON.parse(broken), {
    ...JSON.parse(readDashboard("fleet")),
    timezome: "utc",
  }).then(() => "", String);
  for (const [, invalid] of invalidCases) assert.match(diagnostics, new RegExp(invalid.replace(/.*\W(\w+)"$/, "$1")));
});

test("every panel has a title, a description and a unit, and takes its data source from the variable", () => {
  for (const dashboard of dashboards) {
    assert.equal(dashboard.timezone, "utc");
    assert(listVariables(dashboard).includes("datasource"));
    for (const { title, description, fieldConfig, datasource } of listPanels(dashboard)) {
      assert(title && description && fieldConfig?.defaults.unit, title);
      assert.equal(datasource?.uid, "${datasource}", title);
    }
  }
});

test("every link, from an alert or a table, sets variables that its dashboard has", () => {
  const rules = readFileSync(join(REPOSITORY_ROOT, "deploy/rules/grafana-api.json"), "utf8");
  for (const source of [rules, readDashboard("fleet"), readDashboard("service")]) {
    const links = [...source.matchAll(/(azure-search-\w+)\?([^"\n]*)/g)];
    assert(links.length > 0);
    for (const [link, uid, rest = ""] of links) {
      const target = dashboards.find((dashboard) => dashboard.uid === uid);
      const linkVariables = [...rest.matchAll(/var-(\w+)=|(\w+):queryparam/g)].map(
        ([, named, passed]) => named ?? passed,
      );
      assert.deepEqual(new Set([...linkVariables, "datasource"]), new Set(listVariables(target)), link);
    }
  }
});

test("the packaged chart installs each dashboard unchanged", async () => {
  using directory = createTemporaryDirectory();
  await runProgram("helm", "package", CHART_DIRECTORY, "--version=1.0.0", `--destination=${directory.path}`);
  const archive = join(directory.path, "azure-search-exporter-1.0.0.tgz");
  const manifests = await runProgram(
    "helm",
    "template",
    archive,
    "--set=demo=true,image.repository=example",
    "--show-only=templates/dashboards.yaml",
  );
  assert.deepEqual(
    parseAllDocuments(manifests).map((configMap) => configMap.toJS().data),
    NAMES.map((name) => ({ [`azure-search-${name}.json`]: readDashboard(name) })),
  );
});
