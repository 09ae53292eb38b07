import {
  parseTime,
  MINUTES_PER_DAY,
  isBetween,
  mockFleet,
  mockIndexer,
  type Samples,
  mockService,
} from "../samples.ts";
import type { Scenario } from "../promtool.ts";

const COUNT_PREFIX = "On contoso, the number of indexers";
const INSPECT =
  "Run `azure-search-exporter status --service contoso --indexer NAME` for an indexer's runs and error class.";

/** Minutes since this indexer's first slot from 01:00 on. The fleet runs hourly, in twelve staggered batches. */
function getMinutesSinceFirstSlot(now: number, index: number): number {
  return now - parseTime("01:00") - (index % 12) * 5;
}

function mockOverdue(minutes: number): Samples {
  return { overdue_seconds: Math.max(0, minutes * 60) };
}

export const healthScenarios: Scenario[] = [
  {
    name: "IndexerFailing suppresses the overdue and failed-items alerts and resolves on disabling",
    end: "03:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("broken", {
            consecutive_failures: Math.min(5, Math.floor(now / 10)),
            last_run_items_failed: now < 10 ? 0 : 1,
            disabled: Number(now >= parseTime("02:30")),
            ...mockOverdue(now - parseTime("01:00")),
          }),
          ...mockIndexer("intermittent", { consecutive_failures: 2 }),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerFailing",
        from: "01:00",
        until: "02:30",
        description: `An indexer on contoso has failed 5 runs in a row. Worst: broken (5 in a row). ${INSPECT}`,
      },
    ],
  },
  {
    name: "IndexerItemsFailed fires after one short run although the next run has no failed items",
    end: "01:30",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("lossy", { last_run_items_failed: isBetween(now, "00:30", "00:35") ? 1_200_000 : 0 }),
          ...mockIndexer("clean", { last_run_items_failed: 0 }),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerItemsFailed",
        from: "01:00",
        description: `A recent run on contoso succeeded, but could not index some items. Worst: lossy (1200000 failed). ${INSPECT}`,
      },
    ],
  },
  {
    name: "a stalled indexer is overdue until it runs, and a slightly late one is not",
    end: "02:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("stalled", mockOverdue(now < parseTime("01:30") ? now : 0)),
          ...mockIndexer("late", mockOverdue(25)),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerOverdue",
        from: "01:00",
        until: "01:30",
        description: `An indexer on contoso is 1h 0m 0s behind schedule. Furthest behind: stalled (1h 0m 0s). ${INSPECT}`,
      },
    ],
  },
  {
    name: "an outage that fails 900 indexers one batch after another is one alert, through to the recovery",
    end: "06:30",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(900, (index) => {
            const minutes = getMinutesSinceFirstSlot(now, index);
            return { consecutive_failures: minutes < 0 || minutes >= 240 ? 0 : Math.floor(minutes / 60) + 1 };
          }),
        }),
      },
    ],
    expectedAlerts: [{ alert: "IndexerOutage", from: "01:25", until: "05:55" }],
  },
  {
    name: "an outage that stalls 900 indexers is one alert",
    end: "03:00",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(900, (index) => mockOverdue(getMinutesSinceFirstSlot(now, index))),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerOutage",
        from: "01:55",
        description: `${COUNT_PREFIX} whose last run failed or that are overdue is 450. The quota is not the cause. ${INSPECT}`,
      },
    ],
  },
  {
    name: "IndexerOutage fires once while a third of the fleet recovers from two hours of back-off",
    end: "07:00",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(72, (index) => {
            const failing = index < 24 && now >= parseTime("01:00") && now < parseTime("04:00") + index * 5;
            return { consecutive_failures: failing ? 3 : 0 };
          }),
        }),
      },
    ],
    expectedAlerts: [{ alert: "IndexerOutage", from: "01:20", until: "05:40" }],
  },
  {
    name: "IndexerOutage fires once when the count fluctuates around the threshold",
    end: "02:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(12, (index) => ({ consecutive_failures: index < (now % 6 < 3 ? 5 : 4) ? 3 : 0 })),
        }),
      },
    ],
    expectedAlerts: [{ alert: "IndexerOutage", from: "00:20" }],
  },
  {
    name: "an indexer that has long been failing does not hide an outage",
    end: "02:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(30, (index) => ({ consecutive_failures: index === 0 ? 50 : Number(now >= parseTime("01:00")) })),
        }),
      },
    ],
    expectedAlerts: [
      { alert: "IndexerFailing", from: "00:30", until: "01:00" },
      { alert: "IndexerOutage", from: "01:20" },
    ],
  },
  {
    name: "IndexerOutage ignores disabled indexers",
    end: "00:40",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(10, () => ({ consecutive_failures: 9, disabled: 1 })),
          ...mockIndexer("on"),
        }),
      },
    ],
    expectedAlerts: [],
  },
  {
    name: "IndexerOutage ignores a few failures in a large fleet",
    end: "01:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockFleet(70, (index) => ({ consecutive_failures: index < 6 ? 3 : 0 })),
        }),
      },
    ],
    expectedAlerts: [{ alert: "IndexerFailing", from: "00:30" }],
  },
  {
    name: "runs rejected by the quota raise no indexer alert before or after the reset",
    end: "26:00",
    step: 5,
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now, now >= parseTime("20:00") && now < MINUTES_PER_DAY ? 0 : 40_000),
          ...mockFleet(10, (index) => ({
            ...mockOverdue(0),
            last_run_items_failed: Number(index === 0 && now >= parseTime("20:00")),
          })),
          'indexer_last_run_result{indexer="t0",result="quota"}': now >= parseTime("20:00") ? 1 : undefined,
          'indexer_last_success_timestamp_seconds{indexer="t0"}': Math.min(now, parseTime("20:00")) * 60,
        }),
      },
    ],
    expectedAlerts: [{ alert: "QuotaExhausted", from: "20:00", until: "24:00" }],
  },
  {
    name: "IndexerRunFailed fires for one failed run of an on-demand or daily indexer, and not of an hourly one",
    end: "01:30",
    targets: Object.entries({ contoso: undefined, daily: 86_400, hourly: 3600 }).map(([service, interval]) => ({
      service,
      scrape: (now) => ({
        ...mockService(now),
        ...mockIndexer("docs", {
          schedule_interval_seconds: interval,
          consecutive_failures: Number(now < 60 && (service !== "daily" || now >= 10)),
        }),
      }),
    })),
    expectedAlerts: [
      {
        alert: "IndexerRunFailed",
        from: "00:30",
        until: "01:00",
        description: `On contoso, the number of failed indexers with no run due soon is 1. Failed: docs (1 in a row). ${INSPECT}`,
      },
      { alert: "IndexerRunFailed", service: "daily", from: "00:40", until: "01:00" },
    ],
  },
  {
    name: "IndexerError fires for the status error and replaces the failure alerts",
    end: "01:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("docs", { healthy: 0, schedule_interval_seconds: undefined, consecutive_failures: 3 }),
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexerError",
        from: "00:30",
        description: `${COUNT_PREFIX} to which Azure gives the status error is 1. In error: docs. ${INSPECT}`,
      },
    ],
  },
  {
    name: "indexer thresholds apply to the per-service values",
    end: "01:40",
    settings: ["consecutiveFailures=2", "overdueMinutes=60"],
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...mockIndexer("twice", { consecutive_failures: 2 }),
          ...mockIndexer("stalled", mockOverdue(now)),
        }),
      },
    ],
    expectedAlerts: [
      { alert: "IndexerFailing", from: "00:30" },
      { alert: "IndexerOverdue", from: "01:30" },
    ],
  },
];
