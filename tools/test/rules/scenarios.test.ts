import assert from "node:assert/strict";
import { suite, test } from "node:test";
import { runProgram } from "../process.ts";
import { getPromtoolPath, readRules, RULE_FILE, verifyScenario } from "./promtool.ts";
import { exporterScenarios } from "./scenarios/exporter.ts";
import { healthScenarios } from "./scenarios/health.ts";
import { operationScenarios } from "./scenarios/operations.ts";
import { quotaScenarios } from "./scenarios/quota.ts";
import { replicaScenarios } from "./scenarios/replicas.ts";
import { usageScenarios } from "./scenarios/usage.ts";

const scenarios = [
  ...quotaScenarios,
  ...replicaScenarios,
  ...usageScenarios,
  ...healthScenarios,
  ...exporterScenarios,
  ...operationScenarios,
];

test("every alert fires in some scenario, with its text checked", () => {
  const checked = scenarios.flatMap(({ expectedAlerts }) => expectedAlerts.filter(({ description }) => description));
  assert.deepEqual(
    new Set(checked.map(({ alert }) => `AzureSearch${alert}`)),
    new Set(readRules(RULE_FILE).map(({ alert }) => alert)),
  );
});

for (const version of [2, 3]) {
  suite(`Prometheus ${version}`, { concurrency: 2 }, () => {
    test("the rule file is valid", async () => {
      assert.match(await runProgram(getPromtoolPath(version), "--version"), new RegExp(`version ${version}\\.`));
      await runProgram(getPromtoolPath(version), "check", "rules", "--lint-fatal", RULE_FILE);
    });
    for (const scenario of scenarios) test(scenario.name, () => verifyScenario(scenario, version));
  });
}

test("expressions have a median of at most 300 characters, and none exceeds 700", () => {
  const lengths = readRules(RULE_FILE)
    .map(({ expr }) => expr.length)
    .sort((a, b) => a - b);
  assert((lengths[Math.floor(lengths.length / 2)] ?? Infinity) <= 300, lengths.join());
  assert(Math.max(...lengths) <= 700, lengths.join());
});
