import { parseTime, isBetween, mockFailedPoll, mockForecast, mockPoll, type Samples, mockService } from "../samples.ts";
import type { Scenario } from "../promtool.ts";

const CHECK = "Run `azure-search-exporter check`.";
const NO_QUOTA_ALERTS = "so no quota alert can fire.";

function mockFailureFromOneOClock(now: number): Samples {
  return now < parseTime("01:00") ? { ...mockService(now), ...mockForecast() } : mockFailedPoll("identity");
}

export const exporterScenarios: Scenario[] = [
  {
    name: "failing polls raise one alert with the reason and suppress ForecastMissing",
    end: "03:00",
    targets: [{ scrape: mockFailureFromOneOClock }, { pod: "b", scrape: mockFailureFromOneOClock }],
    expectedAlerts: [
      {
        alert: "PollsFailing",
        from: "01:20",
        description: `No replica of the exporter can read contoso, ${NO_QUOTA_ALERTS} Reason: identity. ${CHECK}`,
      },
    ],
  },
  {
    name: "poll failures on 50 services raise one alert",
    end: "02:00",
    targets: Array.from({ length: 50 }, (_, index) => ({ service: `s${index}`, scrape: mockFailureFromOneOClock })),
    expectedAlerts: [
      {
        alert: "PollsFailing",
        service: null,
        from: "01:20",
        description: `No replica of the exporter can read 50 services, ${NO_QUOTA_ALERTS} ${CHECK}`,
      },
    ],
  },
  {
    name: "no alert fires for one failed slow poll or one failing replica of two",
    end: "02:00",
    targets: [
      { scrape: (now) => (isBetween(now, "01:00", "01:15") ? mockFailedPoll("timeout") : mockPoll(now, 15)) },
      { service: "paired", scrape: (now) => mockService(now) },
      { service: "paired", pod: "b", scrape: () => mockFailedPoll("firewall") },
    ],
    expectedAlerts: [],
  },
  {
    name: "PollsFailing fires when polls stall without an error",
    end: "01:00",
    targets: [{ scrape: (now) => mockService(Math.min(now, 10)) }],
    expectedAlerts: [{ alert: "PollsFailing", from: "00:38" }],
  },
  {
    name: "IndexersUnreadable fires for a persistent list failure and ignores a transient status failure",
    end: "02:00",
    targets: [
      {
        scrape: (now) => ({
          ...mockService(now),
          ...(now < parseTime("00:30") ? mockForecast() : { 'poll_failure{operation="list",reason="forbidden"}': 1 }),
        }),
      },
      {
        service: "throttled",
        scrape: (now) => ({
          ...mockService(now),
          'poll_failure{operation="status",reason="throttled"}': now < 30 ? 1 : undefined,
        }),
      },
    ],
    expectedAlerts: [
      {
        alert: "IndexersUnreadable",
        from: "01:15",
        description: `Indexers on contoso cannot be read, so the forecast and their alerts may be missing. Reason: forbidden. ${CHECK}`,
      },
    ],
  },
  {
    name: "an API version that does not report runtime is reported",
    end: "01:00",
    targets: [
      {
        scrape: (now) =>
          now < parseTime("00:45") ? { ...mockPoll(now), service_runtime_reported: 0 } : mockService(now),
      },
    ],
    expectedAlerts: [
      {
        alert: "QuotaNotReported",
        from: "00:20",
        until: "00:45",
        description: `The API version used for contoso does not report runtime, ${NO_QUOTA_ALERTS} ${CHECK}`,
      },
    ],
  },
  {
    name: "an exporter that never reported is absent",
    end: "00:30",
    targets: [],
    expectedAlerts: [
      {
        alert: "ExporterAbsent",
        service: null,
        from: "00:10",
        description: "An exporter is down, is not being scraped or has found no services, so its alerts cannot fire.",
      },
    ],
  },
  {
    name: "an exporter that vanishes is one alert, even while another job reports",
    end: "02:00",
    targets: [
      ...["one", "two"].map((name) => ({
        service: name,
        scrape: (now: number) =>
          isBetween(now, "00:30", "01:30") ? undefined : { ...mockService(now), ...mockForecast() },
      })),
      { job: "other", pod: "b", scrape: (now) => mockService(now) },
    ],
    expectedAlerts: [
      { alert: "ExporterAbsent", service: null, from: "00:44", onPrometheus2: { from: "00:45" }, until: "01:30" },
    ],
  },
  {
    name: "a service that is removed, or moves to another job, raises nothing",
    end: "02:00",
    targets: [
      { scrape: (now) => mockService(now) },
      { service: "removed", scrape: (now) => (now < 30 ? { ...mockService(now), ...mockForecast() } : undefined) },
      { service: "moved", job: "old", pod: "b", scrape: (now) => (now < 30 ? mockService(now) : undefined) },
      { service: "moved", scrape: (now) => (now < 30 ? undefined : mockService(now)) },
    ],
    expectedAlerts: [],
  },
  {
    name: "ExporterAbsent fires when one of two sidecars with the same job stops, and names its service",
    end: "01:00",
    targets: [
      { scrape: (now) => mockService(now) },
      { service: "orphan", pod: "b", scrape: (now) => (now < 30 ? mockService(now) : undefined) },
    ],
    expectedAlerts: [
      {
        alert: "ExporterAbsent",
        service: null,
        from: "00:44",
        onPrometheus2: { from: "00:45" },
        description:
          "An exporter is down, is not being scraped or has found no services, so its alerts cannot fire. " +
          "No longer reported: orphan.",
      },
    ],
  },
  {
    name: "ExporterAbsent fires for the one cluster of two whose exporter stops",
    end: "01:00",
    targets: [
      { cluster: "east", scrape: (now) => mockService(now) },
      { cluster: "west", scrape: (now) => (now < 30 ? mockService(now) : undefined) },
    ],
    expectedAlerts: [
      { alert: "ExporterAbsent", service: null, cluster: "west", from: "00:44", onPrometheus2: { from: "00:45" } },
    ],
  },
  {
    name: "ExporterAbsent ignores a service that was removed before its exporter was replaced",
    end: "02:00",
    targets: [
      { scrape: (now) => (now < 60 ? mockService(now) : undefined) },
      { service: "removed", scrape: (now) => (now < 30 ? mockService(now) : undefined) },
      { pod: "b", scrape: (now) => (now < 60 ? undefined : mockService(now)) },
    ],
    expectedAlerts: [],
  },
];
