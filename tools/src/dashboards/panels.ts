// The four kinds of panel that the dashboards use.

import * as bargauge from "@grafana/grafana-foundation-sdk/bargauge";
import * as common from "@grafana/grafana-foundation-sdk/common";
import type { DynamicConfigValue, Panel } from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder, PromQueryFormat } from "@grafana/grafana-foundation-sdk/prometheus";
import * as stats from "@grafana/grafana-foundation-sdk/stat";
import * as tables from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import { buildFieldConfig, type FieldFormat } from "./field-formats.ts";
import { DATASOURCE } from "./layout.ts";

interface PanelOptions {
  readonly title: string;
  readonly description: string;
  /** In 24ths of the page. */
  readonly width: number;
  readonly height?: number;
  readonly format: FieldFormat;
}

type PanelBuilder = stats.PanelBuilder | bargauge.PanelBuilder | tables.PanelBuilder | timeseries.PanelBuilder;

function getRefId(index: number): string {
  return String.fromCharCode("A".charCodeAt(0) + index);
}

function createQuery(expr: string, legend: string): DataqueryBuilder {
  return new DataqueryBuilder().datasource(DATASOURCE).expr(expr).legendFormat(legend);
}

function buildPanel(builder: PanelBuilder, panelOptions: PanelOptions, queries: DataqueryBuilder[]): Panel {
  const { title, description, width, height = 8, format } = panelOptions;
  const targets = queries.map((target, index) => target.refId(getRefId(index)));
  builder.title(title).description(description).span(width).height(height).datasource(DATASOURCE).targets(targets);
  const panel = builder.build();
  const { defaults, overrides = [] } = panel.fieldConfig ?? {};
  return { ...panel, fieldConfig: { defaults: { ...defaults, ...buildFieldConfig(format) }, overrides } };
}

function toOverrideProperties(values: object): DynamicConfigValue[] {
  return Object.entries(values).map(([id, value]) => ({ id, value }));
}

function createFixedColor(color: string): object {
  return { color: { mode: "fixed", fixedColor: color } };
}

function createLastValueReducer(): common.ReduceDataOptionsBuilder {
  return new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]);
}

interface StatOptions extends PanelOptions {
  readonly expr: string;
  /** Shown in place of the value, such as `{{reason}}`. */
  readonly text?: string;
  readonly coloredBackground?: boolean;
}

/** Uses an instant query, so that a series that has ended does not show an earlier value from the range. */
export function buildStat({ expr, text, coloredBackground, format, ...panelOptions }: StatOptions): Panel {
  const builder = new stats.PanelBuilder()
    .reduceOptions(createLastValueReducer())
    .graphMode(common.BigValueGraphMode.None)
    .colorMode(coloredBackground ? common.BigValueColorMode.BackgroundSolid : common.BigValueColorMode.Value)
    .textMode(text ? common.BigValueTextMode.Name : common.BigValueTextMode.Value)
    .justifyMode(common.BigValueJustifyMode.Center)
    .text(new common.VizTextDisplayOptionsBuilder().valueSize(coloredBackground ? 30 : 22).titleSize(22));
  const statOptions = { height: 3, ...panelOptions, format: { noValue: "No data", ...format } };
  return buildPanel(builder, statOptions, [createQuery(expr, text ?? panelOptions.title).instant()]);
}

export function buildBarGauge({
  expr,
  legend,
  ...panelOptions
}: PanelOptions & { expr: string; legend: string }): Panel {
  const builder = new bargauge.PanelBuilder()
    .reduceOptions(createLastValueReducer())
    .orientation(common.VizOrientation.Horizontal)
    .displayMode(common.BarGaugeDisplayMode.Basic)
    .valueMode(common.BarGaugeValueMode.Text)
    .namePlacement(common.BarGaugeNamePlacement.Left)
    .sizing(common.BarGaugeSizing.Manual)
    .maxVizHeight(28)
    .text(new common.VizTextDisplayOptionsBuilder().valueSize(14))
    // Without this, Grafana leaves out the name of a lone bar.
    .displayName(`\${__field.labels.${legend}}`);
  return buildPanel(builder, panelOptions, [createQuery(expr, `{{${legend}}}`).instant()]);
}

export interface Series {
  readonly legend: string;
  readonly expr: string;
  readonly color?: string;
  readonly style?: "area" | "dashes" | "dots" | "points";
}

const STYLES = {
  area: { "custom.fillOpacity": 20 },
  dashes: { "custom.lineStyle": { fill: "dash", dash: [8, 6] } },
  dots: { "custom.lineStyle": { fill: "dash", dash: [2, 3] }, "custom.lineWidth": 1 },
  points: { "custom.drawStyle": "points", "custom.pointSize": 4 },
};

/** `minStep` is also the scrape interval that `$__rate_interval` assumes. */
export function buildChart({
  series,
  minStep = "2m",
  ...panelOptions
}: PanelOptions & { series: Series[]; minStep?: string }): Panel {
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  const tooltip = new common.VizTooltipOptionsBuilder()
    .mode(common.TooltipDisplayMode.Multi)
    .sort(common.SortOrder.Descending);
  const builder = new timeseries.PanelBuilder()
    .legend(legend)
    .tooltip(tooltip)
    .lineWidth(2)
    .showPoints(common.VisibilityMode.Never)
    .min(0);
  for (const [index, { color, style }] of series.entries()) {
    const overrides = toOverrideProperties({ ...(color && createFixedColor(color)), ...(style && STYLES[style]) });
    if (overrides.length > 0) builder.overrideByQuery(getRefId(index), overrides);
  }
  const queries = series.map((line) => createQuery(line.expr, line.legend).range().interval(minStep));
  return buildPanel(builder, panelOptions, queries);
}

interface Column {
  readonly name: string;
  readonly expr: string;
  readonly format: FieldFormat;
  readonly coloredBackground?: boolean;
  /** In pixels, if it differs from the table's `columnWidth`. */
  readonly width?: number;
}

interface TableOptions extends Omit<PanelOptions, "format"> {
  /** The label that identifies each row, its column heading, and its data link. */
  readonly key: { label: string; name: string; link?: object; filterable?: boolean };
  /** At least two: Grafana names the value field of a lone query differently. */
  readonly columns: [Column, Column, ...Column[]];
  /** In pixels. The key column takes the remaining width. */
  readonly columnWidth: number;
  /** Columns to sort by, highest first, the most important one last. */
  readonly sortBy: string[];
  readonly emptyText: string;
}

export function buildTable({ key, columns, columnWidth, sortBy, emptyText, ...panelOptions }: TableOptions): Panel {
  const names = [[key.label, key.name], ...columns.map(({ name }, index) => [`Value #${getRefId(index)}`, name])];
  const builder = new tables.PanelBuilder()
    .withTransformation({ id: "merge", options: {} })
    .withTransformation({ id: "filterFieldsByName", options: { include: { names: names.map(([field]) => field) } } })
    .withTransformation({ id: "organize", options: { renameByName: Object.fromEntries(names) } })
    .overrideByName(
      key.name,
      toOverrideProperties({ links: key.link ? [key.link] : [], "custom.filterable": key.filterable ?? false }),
    );
  for (const field of sortBy) builder.withTransformation({ id: "sortBy", options: { sort: [{ field, desc: true }] } });
  for (const { name, format, coloredBackground, width = columnWidth } of columns) {
    const cellOptions = coloredBackground ? { type: "color-background", mode: "basic" } : { type: "color-text" };
    const overrides = {
      ...buildFieldConfig({ noValue: "–", ...format }),
      "custom.cellOptions": cellOptions,
      "custom.width": width,
    };
    builder.overrideByName(name, toOverrideProperties(overrides));
  }
  const queries = columns.map(({ expr, name }) => createQuery(expr, name).instant().format(PromQueryFormat.Table));
  return buildPanel(builder, { ...panelOptions, format: { unit: "none", noValue: emptyText } }, queries);
}
