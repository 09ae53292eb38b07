// The samples that the rules and the service dashboard load for 3,000 indexers. The count is linear in the number of
// indexers, so it is extrapolated from two small services.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { REPOSITORY_ROOT } from "../src/files.ts";
import { renderApiBody } from "../src/rules/formats/grafana.ts";
import { buildAlerts } from "../src/rules/rules.ts";
import { parseSettings, type Settings } from "../src/rules/settings.ts";
import { countLoadedSamples, startPrometheus } from "./prometheus.ts";

const INDEXER_COUNT = 3000;
const SMALL = 10;
const LARGE = 30;
const DAY = 86_400;
const NOW = 1_700_000_000 - (1_700_000_000 % DAY) + 23 * 3600;

/** The label sets of a service's metric. Every indexer has every series, which is the worst case. */
function listLabelSets(name: string, indexerCount: number, rankings: string[]): string[] {
  const indexers = Array.from({ length: indexerCount }, (_, index) => `indexer="i${index}"`);
  if (name === "top_indexer") {
    return rankings.flatMap((ranking) => indexers.slice(0, 5).map((indexer) => `${indexer},ranking="${ranking}"`));
  }
  if (name.startsWith("tenant_")) return indexers.map((indexer) => indexer.replace("indexer", "tenant"));
  return name.startsWith("indexer_") ? indexers : [""];
}

/** A scrape each minute. Before the last hour, where only instant selectors read them, indexers have every fifth. */
function buildHistory(queryText: string): string {
  const findAll = (pattern: RegExp): string[] => [...new Set(queryText.matchAll(pattern).map(([, name = ""]) => name))];
  const rankings = findAll(/ranking=\\?"(\w+)/g);
  const lines = [];
  for (const indexerCount of [SMALL, LARGE]) {
    for (const name of findAll(/azure_search_(\w+)/g)) {
      for (const labels of listLabelSets(name, indexerCount, rankings)) {
        const series = `azure_search_${name}{search_service="s${indexerCount}"${labels && `,${labels}`}}`;
        const days = labels ? 1 : 8;
        for (let time = NOW - days * DAY; time <= NOW; time += labels && time < NOW - 3600 ? 300 : 60) {
          lines.push(`${series} 1 ${time}`);
        }
      }
    }
  }
  return `${lines.join("\n")}\n# EOF\n`;
}

function selectService(service: string): Settings {
  return parseSettings([`selector=search_service="${service}"`]);
}

function listGrafanaQueries(service: string): Record<string, string>[] {
  const rules: { data: { model: { expr?: string } }[] }[] = JSON.parse(
    renderApiBody(selectService(service), {}, ""),
  ).rules;
  return rules.flatMap(({ data }) => data.flatMap(({ model }) => (model.expr ? [{ query: model.expr }] : [])));
}

const dashboardText = readFileSync(join(REPOSITORY_ROOT, "dashboards/service.json"), "utf8");

/** For the default range of 24 hours. */
function listDashboardQueries(service: string): Record<string, string>[] {
  const text = dashboardText
    .replaceAll("$search_service", service)
    .replaceAll("$cluster", ".*")
    .replaceAll("$__rate_interval", "1h");
  const panels: { targets?: { expr: string; interval?: string }[] }[] = JSON.parse(text).panels;
  return panels
    .flatMap(({ targets = [] }) => targets)
    .map(({ expr, interval }) => ({
      query: expr,
      ...(interval && { start: String(NOW - DAY), end: String(NOW), step: interval }),
    }));
}

const prometheus = await startPrometheus(buildHistory(dashboardText + JSON.stringify(listGrafanaQueries(""))));
after(() => prometheus[Symbol.asyncDispose]());

async function extrapolateSamples(listQueries: (service: string) => Record<string, string>[]): Promise<number> {
  const countSamples = async (indexerCount: number): Promise<number> => {
    let total = 0;
    for (const parameters of listQueries(`s${indexerCount}`)) {
      total += await countLoadedSamples(prometheus, { ...parameters, time: String(NOW) });
    }
    return total;
  };
  const small = await countSamples(SMALL);
  const perIndexer = ((await countSamples(LARGE)) - small) / (LARGE - SMALL);
  assert(perIndexer > 0, "the history has no series that the queries read");
  return Math.round(small + perIndexer * (INDEXER_COUNT - SMALL));
}

const CASES: [name: string, maximum: number, listQueries: (service: string) => Record<string, string>[]][] = [
  ["the rules", 420_000, (service) => buildAlerts(selectService(service)).map(({ expr }) => ({ query: expr }))],
  ["the Grafana rules with their lists", 420_000, listGrafanaQueries],
  ["the service dashboard", 1_750_000, listDashboardQueries],
];

for (const [name, maximum, listQueries] of CASES) {
  test(`one evaluation of ${name} loads at most ${maximum} samples`, async (context) => {
    const sampleCount = await extrapolateSamples(listQueries);
    context.diagnostic(`${sampleCount} samples`);
    assert(sampleCount <= maximum, `${sampleCount} samples`);
  });
}
