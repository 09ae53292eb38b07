// PromQL builders shared by the rules and the dashboards. Metric names omit the `azure_search_` prefix, as in
// docs/metrics.md.

export const SERVICE_LABEL = "search_service";
export const INDEXER_LABELS = "search_service, indexer";

/** The start of the current UTC day, which is the quota window. */
export const MIDNIGHT = "time() - time() % 86400";

/** How long a vanished series is reported as missing. After that its removal is assumed to be intentional. */
export const ABSENCE_RANGE = "6h";

export type Aggregation = "min" | "max";

export function parenthesize(expr: string): string {
  return expr.includes("\n") ? `(\n${expr.replaceAll(/^/gm, "  ")}\n)` : `(${expr})`;
}

/** Joins operands and operators, one per line. */
export function joinLines(...parts: string[]): string {
  return parts.join("\n");
}

export function aggregate(operator: string, labels: string, expr: string): string {
  return `${operator} by (${labels}) ${parenthesize(expr)}`;
}

/** Builds selectors for the exporter's series, restricted by label matchers such as `search_service="contoso"`. */
export class Metrics {
  readonly #matchers: string[];

  constructor(...matchers: string[]) {
    this.#matchers = matchers.filter(Boolean);
  }

  withMatcher(matcher: string): Metrics {
    return new Metrics(...this.#matchers, matcher);
  }

  /** One series for each replica. */
  select(name: string): string {
    return `azure_search_${name}${this.#matchers.length > 0 ? `{${this.#matchers.join(", ")}}` : ""}`;
  }

  /** Each replica's last sample within `range`. Unlike an instant selector, it survives a failed scrape. */
  selectLast(name: string, range: string): string {
    return `last_over_time(${this.select(name)}[${range}])`;
  }

  selectMaximum(name: string, range: string): string {
    return `max_over_time(${this.select(name)}[${range}])`;
  }

  /**
   * The services that each replica reported in its last scrape, including replicas that have since stopped. A service
   * that was removed from a running replica is not among them.
   */
  selectLastReported(): string {
    const lastSeen = `max_over_time(timestamp(${this.select("up")})[${ABSENCE_RANGE}:5m])`;
    return joinLines(
      lastSeen,
      `  == ignoring (${SERVICE_LABEL}) group_left ()`,
      `max without (${SERVICE_LABEL}) (${lastSeen})`,
    );
  }
}
