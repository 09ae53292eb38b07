// Grafana publishes its schema as TypeScript types, so a dashboard is valid if it type-checks as a literal.

import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Dashboard, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { REPOSITORY_ROOT } from "../../src/files.ts";
import { runProgram, createTemporaryDirectory } from "../process.ts";

const MODULES = join(REPOSITORY_ROOT, "tools/node_modules");

/** The schema's name for each kind of panel, and whether its fields have custom settings. */
const PLUGINS = new Map([
  ["stat", { name: "Stat", custom: false }],
  ["bargauge", { name: "BarGauge", custom: false }],
  ["table", { name: "Table", custom: true }],
  ["timeseries", { name: "TimeSeries", custom: true }],
]);

const PRELUDE = `
import type * as core from "./node_modules/@grafana/schema/dist/types/raw/dashboard/x/types.gen.js";
// An enum's members become the values that JSON holds.
type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
// Grafana fills in what a panel's settings leave out.
type Settings<T> = Partial<Json<T>>;
// The core schema leaves an annotation's query to its data source.
type Annotation = Json<core.AnnotationQuery> & Record<"expr" | "step" | "titleFormat" | "textFormat", string>;
type Dashboard = Omit<Json<core.Dashboard>, "annotations"> & { annotations: { list: Annotation[] } };
`;

export function listPanels(dashboard: Dashboard): Panel[] {
  return (dashboard.panels ?? []).filter((panel): panel is Panel => panel.type !== "row");
}

function renderTypeAssertion(value: unknown, type: string): string {
  return `(${JSON.stringify(value)}) satisfies ${type};`;
}

function renderPanelAssertions({ type, options, fieldConfig }: Panel): string[] {
  const plugin = PLUGINS.get(type);
  if (!plugin) throw new Error(`no schema for a panel of type ${type}`);
  const module = `import("@grafana/schema/dist/esm/raw/composable/${type}/panelcfg/x/${plugin.name}PanelCfg_types.gen")`;
  const custom = plugin.custom ? `Settings<${module}.FieldConfig>` : "Record<string, never>";
  const overrides = (fieldConfig?.overrides ?? []).flatMap((override) => override.properties);
  return [
    renderTypeAssertion(options, `Settings<${module}.Options>`),
    renderTypeAssertion(fieldConfig?.defaults.custom ?? {}, custom),
    ...overrides.map(({ id, value }) =>
      id.startsWith("custom.")
        ? renderTypeAssertion({ [id.replace("custom.", "")]: value }, custom)
        : renderTypeAssertion({ [id]: value }, "Json<core.FieldConfig>"),
    ),
  ];
}

/** Rejects with the compiler's messages. */
export async function validateDashboards(...dashboards: Dashboard[]): Promise<void> {
  const assertions = dashboards.flatMap((dashboard) => [
    renderTypeAssertion(dashboard, "Dashboard"),
    ...listPanels(dashboard).flatMap(renderPanelAssertions),
  ]);
  using directory = createTemporaryDirectory();
  symlinkSync(MODULES, join(directory.path, "node_modules"));
  writeFileSync(join(directory.path, "assertions.ts"), PRELUDE + assertions.join("\n"));
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "preserve", types: [] };
  writeFileSync(join(directory.path, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await runProgram(join(MODULES, ".bin/tsc"), "--project", directory.path);
}
