import {
  parseTime,
  MINUTES_PER_DAY,
  isBetween,
  mockFleet,
  mockForecast,
  mockIndexer,
  mockPoll,
  type Samples,
  mockService,
  mockServiceWithoutQuota,
} from "../samples.ts";
import type { Scenario } from "../promtool.ts";

const INSPECT =
  "Run `azure-search-exporter status --service contoso --indexer NAME` for an indexer's runs and error class.";

/** An indexer that uses `seconds` in each minute of the day, and usually `usualSeconds`. */
function mockUsage(now: number, seconds: number, usualSeconds?: number): Samples {
  const ratio = seconds / (usualSeconds ?? seconds);
  return {
    runtime_used_seconds: (now % MINUTES_PER_DAY) * seconds,
    runtime_spike_ratio: ratio > 1 ? ratio : undefined,
  };
}

/** An indexer with one run, as seen at `now`. */
function mockRun(now: number, from: string, until: string): Samples {
  const executing = isBetween(now, from, until);
  return {
    executing: Number(executing),
    executing_since_timestamp_seconds: executing ? parseTime(from) * 60 : undefined,
  };
}

function mockResource(name: string, usage: number, limit: number | undefined, unit: string = ""): Samples {
  return {
    [`service_resource_usage${unit}{resource="${name}"}`]: usage,
    [`service_resource_limit${unit}{resource="${name}"}`]: limit,
  };
}

export const usageScenarios: Scenario[] = [
  {
    name: "IndexerRuntimeSpike fires until midnight and ignores small, new and constantly busy indexers",
    end: "50:00",
    step: 5,
    targets: [
      {
        scrape: (now) => {
          const slow = isBetween(now, "24:00", "48:00");
          return {
            ...mockService(now),
            ...mockIndexer("slow", mockUsage(now, slow ? 10 : 1, 1)),
            ...mockIndexer("small", mockUsage(now, slow ? 2 : 0.1, 0.1)),
            ...mockIndexer("busy", mockUsage(now, slow ? 25 : 10, 10)),
            ...(slow && mockIndexer("new", mockUsage(now, 20))),
          };
        },
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerRuntimeSpike",
        from: "30:05",
        until: "48:00",
        description:
          "On contoso, the number of indexers heading for more than 3 times their usual daily runtime is 1. " +
          `Used today: slow (1h 0m 50s). ${INSPECT}`,
      },
    ],
  },
  {
    name: "IndexerRuntimeSpike ignores a weekly job",
    end: "180:00",
    step: 60,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("weekly", mockUsage(now, now % (7 * MINUTES_PER_DAY) < MINUTES_PER_DAY ? 20 : 1)),
        }),
      },
    ],
    expectedAlerts: [],
  },
  {
    name: "an outage that slows 900 indexers into long runs is one alert",
    end: "28:00",
    step: 30,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...(now % MINUTES_PER_DAY <= parseTime("04:00") &&
            mockFleet(900, () => ({
              ...mockUsage(now, now < MINUTES_PER_DAY ? 1 : 60, 1),
              ...mockRun(now, "24:00", "26:30"),
            }))),
        }),
      },
    ],
    expectedAlerts: [{ alert: "IndexerRuntimeSpike", from: "25:30" }],
  },
  {
    name: "quota alerts suppress IndexerRuntimeSpike",
    end: "28:00",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now, now < parseTime("27:00") ? 40_000 : 0),
          ...mockForecast(now < parseTime("24:30") ? undefined : "44:00"),
          ...mockIndexer("slow", mockUsage(now, now < MINUTES_PER_DAY ? 1 : 60, 1)),
          ...mockIndexer("new", mockRun(now, "24:00", "26:00")),
        }),
      },
    ],
    expectedAlerts: [
      { alert: "QuotaAtRisk", from: "24:35", until: "27:00" },
      { alert: "QuotaExhausted", from: "27:00" },
    ],
  },
  {
    name: "a run near the cap is reported until it ends, but not on a tier that allows longer",
    end: "03:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("long", mockRun(now, "00:30", "02:30")),
          ...mockIndexer("shorter", mockRun(now, "00:00", "01:29")),
        }),
      },
      {
        service: "basic",
        scrape: (now) => ({ ...mockServiceWithoutQuota(now), ...mockIndexer("long", mockRun(now, "00:30", "02:30")) }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerRunNearCap",
        from: "02:05",
        until: "02:30",
        description:
          "A run on contoso has lasted 1h 35m 0s. Azure stops a run after two hours. " +
          `Longest: long (1h 35m 0s). ${INSPECT}`,
      },
    ],
  },
  {
    name: "IndexerRunNearCap uses the run's age at the last poll when polls are 15 minutes apart",
    end: "03:00",
    targets: ["01:35", "02:05"].map((end) => ({
      service: `ends-${end}`,
      scrape: (now) => ({
        ...mockService(now),
        ...mockPoll(now, 15),
        ...mockIndexer("a", mockRun(now - (now % 15), "00:07", end)),
      }),
    })),
    expectedAlerts: [{ alert: "IndexerRunNearCap", service: "ends-02:05", from: "01:50", until: "02:15" }],
  },
  {
    name: "limit alerts fire once per service and ignore zero or absent limits",
    end: "02:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockResource("indexers_count", now < parseTime("00:30") ? 26 : 30, 30),
          ...mockResource("indexes_count", now < parseTime("00:30") ? 26 : 27, 30),
          ...mockResource("aliases_count", 1, 0),
          ...mockResource("document_count", 1e9, undefined),
          ...mockResource("storage_size", isBetween(now, "01:00", "01:45") ? 95 : 89, 100, "_bytes"),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "ObjectLimitNearlyFull",
        from: "01:00",
        description:
          "contoso is at 100% of its fullest object limit. Nearly full: indexers_count (100%), indexes_count (90%).",
      },
      {
        alert: "StorageNearlyFull",
        from: "01:30",
        until: "01:45",
        description: "contoso is at 95% of its fullest storage limit. Nearly full: storage_size (95%).",
      },
    ],
  },
  {
    name: "IndexerStuck fires on any tier and replaces IndexerRunNearCap",
    end: "26:00",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockServiceWithoutQuota(now),
          ...mockIndexer("docs", { ...mockRun(now, "00:00", "25:45"), stuck: Number(now >= parseTime("25:00")) }),
        }),
      },
      {
        service: "capped",
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("docs", { ...mockRun(now, "00:00", "04:00"), stuck: Number(now >= parseTime("03:00")) }),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerStuck",
        from: "25:05",
        until: "25:45",
        description:
          "On contoso, the number of runs that have outlasted Azure's time limit is 1. " +
          `Longest: docs (1d 1h 5m 0s). ${INSPECT}`,
      },
      { alert: "IndexerRunNearCap", service: "capped", from: "01:35", until: "03:00" },
      { alert: "IndexerStuck", service: "capped", from: "03:05", until: "04:00" },
    ],
  },
];
