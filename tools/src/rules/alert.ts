// The alert type, and the parts of its annotations.

import { aggregate, type Metrics, SERVICE_LABEL } from "../promql.ts";
import { SCRAPE_GAP_RANGE, SERVICE_LABELS } from "./expressions.ts";
import type { Settings } from "./settings.ts";

export type Severity = "critical" | "warning" | "info";

export interface Alert {
  readonly name: string;
  readonly severity: Severity;
  /** Explains the expression. Written above the rule in the formats that have comments. */
  readonly comment: string;
  readonly expr: string;
  readonly holdOffMinutes: string;
  readonly summary: string;
  /** Uses only the labels and the value, so that every output format can render it. */
  readonly description: string;
  /** Follow the description in the formats that can run further queries. */
  readonly details?: Detail[];
  /** The last sentence of the description: the command to run. */
  readonly action?: string;
}

/** A list in an alert's description. It comes from a separate query, so a change in it does not refire the alert. */
export interface Detail {
  readonly heading: string;
  /** Whether the alert is about one service, or about the exporters of a cluster. */
  readonly scope: "service" | "cluster";
  /** The label that names each item. */
  readonly label: string;
  /** A template for what follows an item's name, in parentheses. Without one, items are sorted by name. */
  readonly valueTemplate?: string;
  /** One series per item, with the labels of `scope`. The highest values are listed. */
  readonly buildExpr: (metrics: Metrics) => string;
  /** Whether to link to the dashboard of the first indexer. */
  readonly linksToIndexer?: boolean;
}

export interface Context {
  readonly settings: Settings;
  readonly metrics: Metrics;
}

export const SERVICE_NAME = `{{ $labels.${SERVICE_LABEL} }}`;
export const ALERT_VALUE = "{{ $value }}";
export const ALERT_DURATION = "{{ $value | humanizeDuration }}";
/** Truncates "2027-01-05 20:10:33 +0000 UTC" to the minute. */
export const ALERT_TIME = `{{ $value | humanizeTimestamp | printf "%.16s UTC" }}`;
export const ITEM_DURATION = "{{ .Value | humanizeDuration }}";

/** An instruction to run the exporter's `command` for the alert's service. */
export function formatCommand(command: string, options: string = ""): string {
  return `Run \`azure-search-exporter ${command} --service ${SERVICE_NAME}${options}\``;
}

export const INSPECT_INDEXER = `${formatCommand("status", " --indexer NAME")} for an indexer's runs and error class.`;

/** Lists the indexers that the exporter ranks highest by `ranking`, among those whose value satisfies `filter`. */
export function listTopIndexers(
  heading: string,
  ranking: string,
  { valueTemplate = ITEM_DURATION, filter = "> 0", range = SCRAPE_GAP_RANGE, linksToIndexer = true } = {},
): Detail {
  return {
    heading,
    scope: "service",
    label: "indexer",
    valueTemplate,
    linksToIndexer,
    buildExpr: (metrics) => {
      const values = metrics.withMatcher(`ranking="${ranking}"`).selectLast("top_indexer", range);
      return `${aggregate("max", `${SERVICE_LABELS}, indexer`, values)} ${filter}`;
    },
  };
}

/** Lists the values of the `reason` label of the metric `name`. */
export function listReasons(name: string, scope: Detail["scope"] = "service"): Detail {
  const labels = scope === "service" ? SERVICE_LABELS : "cluster";
  return {
    heading: "Reason",
    scope,
    label: "reason",
    buildExpr: (metrics) => aggregate("max", `${labels}, reason`, metrics.selectLast(name, SCRAPE_GAP_RANGE)),
  };
}
