import {
  parseTime,
  isBetween,
  mockFailedPoll,
  mockForecast,
  mockIndexer,
  type Samples,
  mockService,
} from "../samples.ts";
import type { ExpectedAlert, Scenario } from "../promtool.ts";

/** A full-detail replica's samples for a service that is at risk and has a failing indexer. */
function mockUnhealthyService(now: number): Samples {
  return { ...mockService(now), ...mockForecast("20:00"), ...mockIndexer("a", { consecutive_failures: 4 }) };
}

const CONTINUOUS_ALERTS: ExpectedAlert[] = [
  { alert: "QuotaAtRisk", from: "00:25" },
  { alert: "IndexerFailing", from: "00:30" },
];

export const replicaScenarios: Scenario[] = [
  {
    name: "alerts survive a restart under a new name, with 13 minutes down and a first read of 17",
    end: "03:00",
    targets: [
      { scrape: (now) => (now < parseTime("01:00") ? mockUnhealthyService(now) : undefined) },
      {
        pod: "b",
        scrape: (now) =>
          now < parseTime("01:13")
            ? undefined
            : now < parseTime("01:30")
              ? mockService(now)
              : mockUnhealthyService(now),
      },
    ],
    expectedAlerts: CONTINUOUS_ALERTS,
  },
  {
    name: "alerts survive a restart under the same name, with 30 minutes until the first read is done",
    end: "03:00",
    targets: [{ scrape: (now) => (isBetween(now, "01:00", "01:30") ? mockService(now) : mockUnhealthyService(now)) }],
    expectedAlerts: CONTINUOUS_ALERTS,
  },
  {
    name: "samples from a new pod replace those of a terminated pod",
    end: "02:00",
    targets: [
      { scrape: (now) => (now < parseTime("01:00") ? mockUnhealthyService(now) : undefined) },
      {
        pod: "b",
        scrape: (now) =>
          now < parseTime("01:10") ? undefined : { ...mockService(now), ...mockForecast(), ...mockIndexer("a") },
      },
    ],
    expectedAlerts: CONTINUOUS_ALERTS.map((firing) => ({ ...firing, until: "01:10" })),
  },
  {
    name: "missed scrapes neither restart a hold-off nor resolve an alert",
    end: "02:00",
    targets: [
      { scrape: (now) => (now % 7 < 4 ? mockUnhealthyService(now) : undefined) },
      { service: "spent", scrape: (now) => (now % 7 < 4 ? mockService(now, 0) : undefined) },
      { service: "down", scrape: (now) => (now % 7 < 4 ? mockFailedPoll("dns") : undefined) },
    ],
    expectedAlerts: [
      ...CONTINUOUS_ALERTS,
      { alert: "QuotaExhausted", service: "spent", from: "00:20" },
      { alert: "PollsFailing", service: "down", from: "00:20" },
    ],
  },
  {
    name: "two replicas raise one alert when they disagree and the at-risk replica misses scrapes",
    end: "02:00",
    targets: [
      { scrape: (now) => (now % 7 < 5 ? mockUnhealthyService(now) : undefined) },
      {
        pod: "b",
        scrape: (now) => ({ ...mockService(now), ...mockForecast(), ...mockIndexer("a", { consecutive_failures: 2 }) }),
      },
    ],
    expectedAlerts: CONTINUOUS_ALERTS,
  },
  {
    name: "QuotaAtRisk resolves when the first replica reports exhaustion",
    end: "02:00",
    targets: [
      { scrape: (now) => ({ ...mockService(now, now < parseTime("01:15") ? 900 : 0), ...mockForecast("01:10") }) },
      { pod: "sidecar", scrape: (now) => mockService(now, now < parseTime("01:00") ? 900 : 0) },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", from: "00:25", until: "01:00" },
      { alert: "QuotaRunningOut", from: "00:25", until: "01:00" },
      { alert: "QuotaExhausted", from: "01:00" },
    ],
  },
  {
    name: "a terminated replica's exhaustion does not carry into the next window",
    end: "26:00",
    step: 5,
    targets: [
      {
        scrape: (now) =>
          now < parseTime("24:00") ? { ...mockService(now, now < parseTime("20:00") ? 40_000 : 0) } : undefined,
      },
      { pod: "b", scrape: (now) => (now < parseTime("24:00") ? undefined : mockService(now, 80_000)) },
    ],
    expectedAlerts: [{ alert: "QuotaExhausted", from: "20:00", until: "24:00" }],
  },
  {
    name: "sidecars do not hide the loss of the one full replica",
    end: "03:00",
    targets: [
      { scrape: (now) => (now < parseTime("01:00") ? { ...mockService(now), ...mockForecast() } : undefined) },
      { pod: "sidecar-1", scrape: (now) => mockService(now) },
      { pod: "sidecar-2", scrape: (now) => mockService(now) },
    ],
    expectedAlerts: [
      {
        alert: "ForecastMissing",
        from: "01:49",
        onPrometheus2: { from: "01:50" },
        description:
          "The forecast for contoso has gone, so there will be no early warning. " +
          "The replica that reads the indexers may be down.",
      },
    ],
  },
  {
    name: "QuotaExhausted stays critical when a new pod first sees the exhaustion near the reset",
    end: "25:00",
    step: 5,
    targets: [
      {
        scrape: (now) =>
          now < parseTime("22:30") ? mockService(now, now < parseTime("18:00") ? 40_000 : 0) : undefined,
      },
      {
        pod: "b",
        scrape: (now) =>
          now < parseTime("22:35") ? undefined : mockService(now, now < parseTime("24:00") ? 0 : 80_000),
      },
    ],
    expectedAlerts: [{ alert: "QuotaExhausted", from: "18:00", until: "24:00" }],
  },
  {
    name: "services with one name in two clusters alert separately",
    end: "00:40",
    settings: ["dashboardBaseUrl=https://grafana.example"],
    targets: [
      {
        cluster: "east",
        scrape: (now) => ({ ...mockService(now, 0), ...mockIndexer("a", { runtime_used_seconds: 60 }) }),
      },
      {
        cluster: "west",
        scrape: (now) => ({
          ...mockService(now),
          ...mockForecast("20:00"),
          ...mockIndexer("b", { runtime_used_seconds: 600 }),
        }),
      },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", cluster: "west", from: "00:25" },
      {
        alert: "QuotaExhausted",
        cluster: "east",
        from: "00:20",
        dashboardUrl: "https://grafana.example/d/azure-search-service?var-search_service=contoso&var-cluster=east",
        description:
          "contoso ran out of indexer runtime by 1970-01-01 00:00 UTC. " +
          "No indexer can run until the budget resets at 00:00 UTC. Used the most today: a (1m 0s). " +
          "See https://grafana.example/d/azure-search-indexer?var-search_service=contoso&var-cluster=east&var-indexer=a " +
          "Run `azure-search-exporter plan --service contoso` for schedules that fit.",
      },
    ],
  },
];
