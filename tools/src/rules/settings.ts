// User-configurable rule settings. Thresholds are integers because Bicep has no floating-point type.

export interface Threshold {
  readonly default: number;
  readonly min: number;
  readonly max: number;
  readonly meaning: string;
}

function defineMinutes(value: number, meaning: string): Threshold {
  return { default: value, min: 1, max: 1440, meaning };
}

function defineDelay(value: number, meaning: string): Threshold {
  return { ...defineMinutes(value, meaning), min: 0 };
}

function defineCount(value: number, meaning: string, max: number = 100_000): Threshold {
  return { default: value, min: 1, max, meaning };
}

function definePercent(value: number, meaning: string): Threshold {
  return defineCount(value, meaning, 100);
}

export const THRESHOLDS = {
  nearExhaustionMinutes: defineMinutes(120, "Exhaustion this close is near."),
  longOutageMinutes: defineMinutes(120, "Exhaustion this long before the reset will last long."),
  nearlySpentPercent: definePercent(90, "A budget is nearly spent once more than this is used."),
  nearlySpentLeftMinutes: defineMinutes(180, "Being nearly spent matters if it happens this long before the reset."),
  exhaustedDays: defineCount(3, "This many exhausted days in the last seven is often.", 7),
  resetGraceMinutes: defineDelay(
    20,
    "The start of each window, in which Azure's counters may not have been reset yet.",
  ),
  spikeFactor: defineCount(3, "A spike is more than this many times an indexer's usual daily runtime.", 1000),
  spikeMinutes: defineMinutes(60, "An indexer that has used less than this today has no spike."),
  longRunMinutes: defineMinutes(90, "A run this old is near the two-hour cap."),
  consecutiveFailures: defineCount(3, "An indexer is failing after this many failed runs in a row."),
  failedItems: defineCount(1, "A run with this many failed items is reported."),
  overdueMinutes: defineMinutes(30, "An indexer is overdue this long after a missed slot."),
  outagePercent: definePercent(10, "An outage affects at least this share of the enabled indexers."),
  outageIndexers: defineCount(5, "An outage affects at least this many indexers."),
  limitPercent: definePercent(90, "An object or storage limit is nearly full from this share."),
  manyServices: defineCount(4, "A polling problem on this many services becomes one alert."),
  quotaHoldOffMinutes: defineDelay(5, "Hold-off of the at-risk, running-out, burning-fast and nearly-spent alerts."),
  exhaustedHoldOffMinutes: defineDelay(0, "Hold-off of the exhausted alerts."),
  runtimeHoldOffMinutes: defineDelay(5, "Hold-off of the spike, long-run and stuck alerts."),
  outageHoldOffMinutes: defineDelay(20, "Hold-off of the outage alert."),
  indexerHoldOffMinutes: defineDelay(
    30,
    "Hold-off of the failing, run-failed, error, failed-items and overdue alerts.",
  ),
  limitHoldOffMinutes: defineDelay(30, "Hold-off of the object and storage alerts."),
  pollHoldOffMinutes: defineDelay(
    20,
    "Hold-off of the polls-failing, quota-not-reported, reload, discovery and history alerts.",
  ),
  blindHoldOffMinutes: defineDelay(45, "Hold-off of the unreadable and forecast-missing alerts."),
  guardHoldOffMinutes: defineDelay(5, "Hold-off of the guard alerts."),
  absentHoldOffMinutes: defineDelay(10, "Hold-off of the exporter-absent alert."),
} satisfies Record<string, Threshold>;

export const STRING_SETTINGS = {
  runbookBaseUrl: { default: "", meaning: "The address of your copy of docs/runbooks.md." },
  dashboardBaseUrl: { default: "", meaning: "Grafana's address, with no slash at the end." },
  selector: { default: "", meaning: "Label matchers that narrow the rules to some exporters." },
};

const ALL_SETTINGS = { ...THRESHOLDS, ...STRING_SETTINGS };

/** Each setting as it appears in a rule: its value, or a placeholder that Helm or Bicep substitutes. */
export type Settings = Readonly<Record<keyof typeof ALL_SETTINGS, string>>;

function mapSettings(getValue: (name: string, defaultValue: string) => string): Settings {
  const entries = Object.entries(ALL_SETTINGS).map(([name, setting]) => [
    name,
    getValue(name, String(setting.default)),
  ]);
  return Object.fromEntries(entries);
}

export const PLACEHOLDERS = mapSettings((name) => `@${name}@`);

export class UsageError extends Error {}

/** Returns the defaults, overridden by `assignments` such as `overdueMinutes=60`. */
export function parseSettings(assignments: readonly string[]): Settings {
  const overrides = new Map(assignments.map(parseAssignment));
  return mapSettings((name, defaultValue) => overrides.get(name) ?? defaultValue);
}

/** Extra labels for every alert. */
export type Labels = Readonly<Record<string, string>>;

/** Labels that the rules set themselves. */
const RESERVED_LABELS = ["alertname", "severity", "search_service"];

/** Parses `assignments` such as `team=search`. */
export function parseLabels(assignments: readonly string[]): Labels {
  const entries = assignments.map((assignment) => {
    const [, name = "", value] = /^([a-zA-Z]\w*)=(.+)$/.exec(assignment) ?? [];
    if (!value || RESERVED_LABELS.includes(name)) {
      throw new UsageError(
        `--label ${assignment}: write NAME=VALUE, where NAME has only letters, digits and _, ` +
          `and is none of ${RESERVED_LABELS.join(", ")}`,
      );
    }
    return [name, value];
  });
  return Object.fromEntries(entries);
}

function parseAssignment(assignment: string): [string, string] {
  const [name = "", ...rest] = assignment.split("=");
  const value = rest.join("=");
  if (rest.length === 0 || !Object.hasOwn(ALL_SETTINGS, name)) {
    throw new UsageError(
      `--set ${assignment}: write NAME=VALUE, where NAME is one of ${Object.keys(ALL_SETTINGS).join(", ")}`,
    );
  }
  const threshold = new Map(Object.entries(THRESHOLDS)).get(name);
  if (threshold) {
    if (!/^\d+$/.test(value) || Number(value) < threshold.min || Number(value) > threshold.max) {
      throw new UsageError(`${name} must be a whole number from ${threshold.min} to ${threshold.max}, not "${value}"`);
    }
    return [name, String(Number(value))];
  }
  if (name === "selector") {
    // The selector is also embedded in a backtick-quoted printf format in annotation templates.
    if (!/^(\s*[a-zA-Z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\`%]|\\[^`%])*"\s*(,(?=.)|$))*$/.test(value)) {
      throw new UsageError(`selector must look like job="search", env=~"prod.*", with no braces, backtick or %`);
    }
    return [name, value];
  }
  if (!URL.canParse(value) || /[\s{}#]/.test(value)) {
    throw new UsageError(`${name} must be a full address such as https://example.com/page, with no space, brace or #`);
  }
  return [name, value.replace(/\/+$/, "")];
}
