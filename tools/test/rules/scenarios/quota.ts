import {
  parseTime,
  MINUTES_PER_DAY,
  isBetween,
  mockForecast,
  mockIndexer,
  mockPoll,
  mockReaderService,
  type Samples,
  mockService,
  mockServiceWithoutQuota,
} from "../samples.ts";
import type { ExpectedAlert, Scenario } from "../promtool.ts";

const IMPACT = "Every indexer then stops until the budget resets at 00:00 UTC.";
const POSTPONE = "Run `azure-search-exporter apply --today --service contoso` to see which indexers to postpone.";
const PLAN = "Run `azure-search-exporter plan --service contoso` for schedules that fit.";
const STOPPED = "No indexer can run until the budget resets at 00:00 UTC.";
const CONSUMERS = {
  ...mockIndexer("small", { runtime_used_seconds: 60, runtime_projected_seconds: 120 }),
  ...mockIndexer("steady", { runtime_used_seconds: 7200, runtime_projected_seconds: 9000 }),
  ...mockIndexer("nightly", { runtime_used_seconds: 600, runtime_projected_seconds: 36_000.4 }),
  ...mockIndexer("office", { runtime_used_seconds: 3600, runtime_projected_seconds: 5400 }),
};
const PROJECTED_CONSUMERS = `Expected to use the most today: nightly (10h 0m 0s), steady (2h 30m 0s), office (1h 30m 0s). ${POSTPONE}`;
const TOP_CONSUMERS = "Used the most today: steady (2h 0m 0s), office (1h 0m 0s), nightly (10m 0s).";

/** Remaining seconds under constant usage from midnight until `exhaustion`. */
function computeLinearRemaining(now: number, exhaustion: string): number {
  return Math.max(0, Math.round(86_400 * (1 - now / parseTime(exhaustion))));
}

/** Returns `today`, then no budget until Azure confirms the new window, then a new day with a delayed forecast. */
function mockReset(today: (now: number) => Samples): (now: number) => Samples {
  return (now) => {
    if (now < MINUTES_PER_DAY) return today(now);
    if (now < parseTime("24:03")) return mockPoll(now);
    return { ...mockService(now, 80_000), ...(now >= parseTime("24:40") && mockForecast(undefined, 0.49)) };
  };
}

function mockExhaustedDays(...days: number[]): (now: number) => Samples {
  return (now) =>
    mockService(
      now,
      days.includes(Math.floor(now / MINUTES_PER_DAY)) && now % MINUTES_PER_DAY >= parseTime("20:00") ? 0 : 40_000,
    );
}

function expectEveningExhaustion(name: string, day: number): ExpectedAlert {
  return { alert: "QuotaExhausted", service: name, from: `${day * 24 + 20}:00`, until: `${day * 24 + 24}:00` };
}

export const quotaScenarios: Scenario[] = [
  {
    name: "an exhausted day raises AtRisk, RunningOut and Exhausted, and all resolve at midnight",
    end: "26:00",
    targets: [
      {
        scrape: mockReset((now) => ({
          ...mockService(now, computeLinearRemaining(now, "18:00")),
          ...mockForecast(now >= parseTime("09:00") ? "18:00" : undefined),
          ...CONSUMERS,
        })),
      },
    ],
    expectedAlerts: [
      {
        alert: "QuotaAtRisk",
        from: "09:05",
        until: "18:00",
        description: `contoso is expected to run out of indexer runtime at 1970-01-01 18:00 UTC. ${IMPACT} ${PROJECTED_CONSUMERS}`,
      },
      {
        alert: "QuotaRunningOut",
        from: "16:05",
        until: "18:00",
        description: `contoso is expected to run out of indexer runtime at 1970-01-01 18:00 UTC. ${IMPACT} ${PROJECTED_CONSUMERS}`,
      },
      {
        alert: "QuotaExhausted",
        from: "18:00",
        until: "24:00",
        description: `contoso ran out of indexer runtime by 1970-01-01 18:00 UTC. ${STOPPED} ${TOP_CONSUMERS} ${PLAN}`,
      },
    ],
  },
  {
    name: "late exhaustion is not critical, and alerts resolve at midnight even if the exporter has stopped",
    end: "25:00",
    step: 5,
    targets: [
      { scrape: mockReset((now) => mockService(now, computeLinearRemaining(now, "23:30"))) },
      { service: "risky", scrape: mockReset((now) => ({ ...mockService(now), ...mockForecast("23:59") })) },
      {
        service: "unwatched",
        pod: "b",
        scrape: (now) => (now < parseTime("23:50") ? { ...mockService(now), ...mockForecast("23:55") } : undefined),
      },
      { service: "low", scrape: mockReset((now) => mockService(now, now < parseTime("20:00") ? 40_000 : 500)) },
    ],
    expectedAlerts: [
      {
        alert: "QuotaExhaustedNearReset",
        from: "23:30",
        until: "24:00",
        description: `contoso ran out of indexer runtime by 1970-01-01 23:30 UTC. ${STOPPED} ${PLAN}`,
      },
      { alert: "QuotaAtRisk", service: "risky", from: "00:25", until: "24:00" },
      { alert: "QuotaAtRisk", service: "unwatched", from: "00:25", until: "24:00" },
      { alert: "ExporterAbsent", service: null, from: "24:00", onPrometheus2: { from: "24:05" } },
      { alert: "QuotaNearlySpent", service: "low", from: "20:05", until: "24:00" },
      // Without a forecast, the drop at 20:00 is all that is known of this service.
      { alert: "QuotaBurningFast", service: "low", from: "20:05", until: "20:59", onPrometheus2: { until: "21:00" } },
    ],
  },
  {
    name: "exhaustion early in a day is critical although the day before still had budget in its last hours",
    end: "26:00",
    step: 5,
    targets: [{ scrape: (now) => mockService(now, now < parseTime("25:00") ? 40_000 : 0) }],
    expectedAlerts: [{ alert: "QuotaExhausted", from: "25:00" }],
  },
  {
    name: "counters that Azure resets late raise nothing, even when polls are 15 minutes apart",
    end: "01:00",
    targets: [{ scrape: (now) => ({ ...mockService(now, now < 16 ? 0 : 80_000), ...mockPoll(now, 15) }) }],
    expectedAlerts: [],
  },
  {
    name: "a billed service that is polled every 15 minutes raises the same quota alerts and no polling alert",
    end: "06:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now, computeLinearRemaining(now - (now % 15), "05:00")),
          ...mockForecast("05:00"),
          ...mockPoll(now, 15),
        }),
      },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", from: "00:25", until: "05:00" },
      { alert: "QuotaRunningOut", from: "03:05", until: "05:00" },
      { alert: "QuotaExhausted", from: "05:00" },
    ],
  },
  {
    name: "with polls 15 minutes apart, a risk that one poll saw raises nothing, and one that two saw does",
    end: "03:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...(isBetween(now, "01:00", "01:15") || isBetween(now, "02:00", "02:30")
            ? mockForecast("20:00", 0.55)
            : mockForecast(undefined, now < parseTime("02:45") ? 0.45 : 0.1)),
          ...mockPoll(now, 15),
          // The exporter confirms a risk at the second poll, and keeps it until the probability has fallen.
          service_at_risk_timestamp_seconds: isBetween(now, "02:15", "02:45") ? parseTime("20:00") * 60 : 0,
        }),
      },
    ],
    expectedAlerts: [{ alert: "QuotaAtRisk", from: "02:20", until: "02:45" }],
  },
  {
    name: "QuotaNearlySpent fires without a forecast and resolves on exhaustion",
    end: "05:30",
    targets: [{ scrape: (now) => ({ ...mockService(now, computeLinearRemaining(now, "05:00")), ...CONSUMERS }) }],
    expectedAlerts: [
      {
        alert: "QuotaNearlySpent",
        from: "04:36",
        until: "05:00",
        description:
          `contoso runs out of indexer runtime after 1h 55m 12s more of indexing, counted over all its indexers. ${IMPACT} ${TOP_CONSUMERS} ` +
          "Run `azure-search-exporter status --service contoso` for a forecast.",
      },
      { alert: "QuotaBurningFast", from: "04:36", until: "05:00" },
      { alert: "QuotaExhausted", from: "05:00" },
    ],
  },
  {
    name: "the Reader role raises every stage, with or without the indexers' sum",
    end: "05:30",
    targets: [
      {
        scrape: (now) => ({
          ...mockReaderService(now, computeLinearRemaining(now, "05:00")),
          ...mockForecast("05:00"),
        }),
      },
      {
        service: "low-from-the-start",
        scrape: (now) => ({ ...mockReaderService(now, 5000), ...mockForecast() }),
      },
      {
        service: "sidecar",
        scrape: (now) => ({
          ...mockReaderService(now, computeLinearRemaining(now, "05:00")),
          service_runtime_used_seconds: undefined,
        }),
      },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", from: "00:25", until: "05:00" },
      { alert: "QuotaRunningOut", from: "03:05", until: "05:00" },
      { alert: "QuotaExhausted", from: "05:00" },
      { alert: "QuotaNearlySpent", service: "low-from-the-start", from: "00:25" },
      { alert: "QuotaNearlySpent", service: "sidecar", from: "04:36", until: "05:00" },
      { alert: "QuotaBurningFast", service: "sidecar", from: "04:36", until: "05:00" },
      { alert: "QuotaExhausted", service: "sidecar", from: "05:00" },
    ],
  },
  {
    name: "a tier with no quota raises nothing, however much it uses",
    end: "26:00",
    step: 5,
    targets: [{ scrape: (now) => ({ ...mockServiceWithoutQuota(now), service_runtime_projected_seconds: 500_000 }) }],
    expectedAlerts: [],
  },
  {
    name: "a brief risk raises nothing, and a withdrawn one resolves at once",
    end: "03:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockForecast(isBetween(now, "01:00", "01:03") || isBetween(now, "02:00", "02:30") ? "20:00" : undefined),
        }),
      },
    ],
    expectedAlerts: [{ alert: "QuotaAtRisk", from: "02:05", until: "02:30" }],
  },
  {
    name: "QuotaAtRisk ignores a brief risk and stays firing while the probability fluctuates",
    end: "03:00",
    targets: [
      {
        scrape: (now) => {
          // The exporter's hysteresis keeps the service at risk while the probability fluctuates.
          const isAtRisk = isBetween(now, "00:30", "00:33") || isBetween(now, "01:00", "02:30");
          return {
            ...mockService(now),
            ...(isAtRisk ? mockForecast("23:30", now % 20 < 10 ? 0.7 : 0.55) : mockForecast(undefined, 0.25)),
          };
        },
      },
    ],
    expectedAlerts: [{ alert: "QuotaAtRisk", from: "01:05", until: "02:30" }],
  },
  {
    name: "QuotaRunningOut fires once when the estimate fluctuates around two hours",
    end: "04:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockForecast(now % 6 < 3 ? "05:00" : "06:30"),
          // The exporter reports its earliest recent estimate.
          service_at_risk_timestamp_seconds: parseTime("05:00") * 60,
        }),
      },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", from: "00:25" },
      { alert: "QuotaRunningOut", from: "03:05" },
    ],
  },
  {
    name: "QuotaOftenExhausted fires for three exhausted days in seven and not for two",
    end: "200:00",
    step: 30,
    targets: [{ scrape: mockExhaustedDays(0, 2, 3) }, { service: "twice", scrape: mockExhaustedDays(1, 2) }],
    expectedAlerts: [
      ...[0, 2, 3].map((day) => expectEveningExhaustion("contoso", day)),
      ...[1, 2].map((day) => expectEveningExhaustion("twice", day)),
      {
        alert: "QuotaOftenExhausted",
        from: "96:00",
        until: "192:00",
        onPrometheus2: { until: "192:30" },
        description: `contoso ran out of indexer runtime on 3 of the last 7 days. ${PLAN}`,
      },
    ],
  },
  {
    name: "service names are escaped in template queries and links",
    settings: ["dashboardBaseUrl=https://grafana.example", "runbookBaseUrl=https://wiki.example"],
    end: "00:30",
    targets: [
      {
        service: 'a"b\\c&%d',
        scrape: (now) => ({
          ...mockService(now),
          ...mockForecast("20:00"),
          ...mockIndexer("x&y", { runtime_projected_seconds: 60 }),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "QuotaAtRisk",
        service: 'a"b\\c&%d',
        from: "00:25",
        description:
          `a"b\\c&%d is expected to run out of indexer runtime at 1970-01-01 20:00 UTC. ${IMPACT} ` +
          "Expected to use the most today: x&y (1m 0s). " +
          "See https://grafana.example/d/azure-search-indexer?var-search_service=a%22b%5Cc%26%25d&var-indexer=x%26y " +
          POSTPONE.replace("contoso", 'a"b\\c&%d'),
        dashboardUrl: "https://grafana.example/d/azure-search-service?var-search_service=a%22b%5Cc%26%25d",
      },
    ],
  },
  {
    name: "QuotaAtRisk names the cause and the excess, and keeps firing when the culprit changes",
    end: "01:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockForecast("20:00"),
          ...mockIndexer("large", { runtime_projected_seconds: 36_000, runtime_excess_seconds: 0 }),
          ...mockIndexer(now < 40 ? "first" : "second", {
            runtime_projected_seconds: 7800,
            runtime_excess_seconds: 7200,
          }),
          'service_runtime_excess_seconds{cause="slower_documents"}': 7200,
          'service_runtime_excess_seconds{cause="reindex"}': 0,
          'tenant_runtime_excess_seconds{tenant="acme"}': 7200,
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "QuotaAtRisk",
        from: "00:25",
        description:
          `contoso is expected to run out of indexer runtime at 1970-01-01 20:00 UTC. ${IMPACT} ` +
          "Cause: slower_documents (+2h 0m 0s). Indexers above their usual runtime: first (+2h 0m 0s). " +
          "Tenants above their usual runtime: acme (+2h 0m 0s). " +
          `Expected to use the most today: large (10h 0m 0s), first (2h 10m 0s). ${POSTPONE}`,
      },
    ],
  },
  {
    name: "QuotaBurningFast fires without a forecast, and not after a batch has ended or with a forecast",
    end: "04:59",
    targets: [
      { scrape: (now) => mockService(now, computeLinearRemaining(now, "05:00")) },
      { service: "idle", scrape: (now) => mockService(now, 8000 - now) },
      {
        service: "forecast",
        scrape: (now) => ({ ...mockService(now, computeLinearRemaining(now, "05:00")), ...mockForecast() }),
      },
    ],
    expectedAlerts: [
      {
        alert: "QuotaBurningFast",
        from: "04:36",
        description: `At the rate of the past hour, contoso runs out of indexer runtime at 1970-01-01 05:00 UTC. ${IMPACT} ${POSTPONE}`,
      },
      { alert: "QuotaNearlySpent", from: "04:36" },
      { alert: "QuotaNearlySpent", service: "idle", from: "00:25" },
      { alert: "QuotaNearlySpent", service: "forecast", from: "04:36" },
    ],
  },
];
