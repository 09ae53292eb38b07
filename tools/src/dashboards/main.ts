// Writes the dashboards, or with --check compares them with their source.

import { join } from "node:path";
import { parseArgs } from "node:util";
import { CHART_DIRECTORY, checkDrift, type GeneratedFile, REPOSITORY_ROOT, writeFiles } from "../files.ts";
import { buildFleetDashboard } from "./fleet.ts";
import { buildIndexerDashboard } from "./indexer.ts";
import { buildServiceDashboard } from "./service.ts";

/** Defaults of the SDK that Grafana's schema lacks: three for interval variables, and an old one for tables. */
const UNSUPPORTED_KEYS = new Set(["auto", "auto_count", "auto_min", "footer"]);

const BUILDERS = { fleet: buildFleetDashboard, service: buildServiceDashboard, indexer: buildIndexerDashboard };

function omitUnsupportedKeys(key: string, value: unknown): unknown {
  return UNSUPPORTED_KEYS.has(key) ? undefined : value;
}

// A Helm chart can read only its own directory, so it gets a copy.
const files = Object.entries(BUILDERS).flatMap(([name, build]) => {
  const json = `${JSON.stringify(build(), omitUnsupportedKeys, 2)}\n`;
  return [REPOSITORY_ROOT, CHART_DIRECTORY].map((directory): GeneratedFile => [
    join(directory, `dashboards/${name}.json`),
    json,
  ]);
});

const { values } = parseArgs({ options: { check: { type: "boolean" } } });
if (values.check) checkDrift(files, "dashboards");
else writeFiles(files);
