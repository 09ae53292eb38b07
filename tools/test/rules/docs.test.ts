import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { THRESHOLDS } from "../../src/rules/settings.ts";
import { REPOSITORY_ROOT } from "../../src/files.ts";
import { runProgram } from "../process.ts";
import { getPromtoolPath, readRules, RULE_FILE } from "./promtool.ts";

function readPage(name: string): string {
  return readFileSync(join(REPOSITORY_ROOT, `docs/${name}.md`), "utf8");
}

function findCaptures(text: string, pattern: RegExp): string[][] {
  return [...text.matchAll(pattern)].map((match) => match.slice(1));
}

const rules = readRules(RULE_FILE);

test("alerts.md lists every alert with its severity and hold-off", () => {
  assert.deepEqual(
    findCaptures(readPage("alerts"), /^\| \[(AzureSearch\w+)\]\(runbooks\.md#(\w+)\) \| (\w+) \| (\w+) \|/gm),
    rules.map((rule) => [rule.alert, rule.alert.toLowerCase(), rule.labels.severity, rule.for]),
  );
});

test("alerts.md lists every threshold with its default", () => {
  assert.deepEqual(
    findCaptures(readPage("alerts"), /^\| `(\w+)` \| (\d+) \| (.*) \|$/gm),
    Object.entries(THRESHOLDS).map(([name, threshold]) => [name, String(threshold.default), threshold.meaning]),
  );
});

test("every alert has a runbook section with a valid query", async () => {
  const sections = findCaptures(readPage("runbooks"), /^### (\w+)\n(?:(?!^###)[^])*?```promql\n([^`]+)```/gm);
  assert.deepEqual(
    sections.map(([name]) => name),
    rules.map(({ alert }) => alert),
  );
  for (const [query = ""] of findCaptures(readPage("runbooks"), /```promql\n([^`]+)```/g)) {
    await runProgram(getPromtoolPath(3), "--experimental", "promql", "format", query);
  }
});

test("the rules, runbooks and dashboards use only metrics that metrics.md lists", () => {
  const documented = findCaptures(readPage("metrics"), /^\| `(\w+)` \|/gm).flat();
  const files = [RULE_FILE, ...globSync(join(REPOSITORY_ROOT, "dashboards/*.json"))].map((path) =>
    readFileSync(path, "utf8"),
  );
  const used = findCaptures(files.join() + readPage("runbooks"), /azure_search_(\w+?)(?:_bucket)?\b/g).flat();
  assert.deepEqual(new Set(used).difference(new Set(documented)), new Set());
});
