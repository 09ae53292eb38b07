import type { Scenario } from "../promtool.ts";
import { isBetween, mockForecast, mockService, type Samples } from "../samples.ts";

function mockGuard(now: number, mode: string, overrides: Samples): Samples {
  return {
    ...mockService(now),
    ...mockForecast(),
    [`guard_mode{mode="${mode}"}`]: 1,
    guard_postponed_indexers: 0,
    guard_ineffective_indexers: 0,
    ...(isBetween(now, "00:10", "00:30") && overrides),
  };
}

export const operationScenarios: Scenario[] = [
  {
    name: "GuardActed fires for an enforcing guard and not for a dry run",
    end: "00:40",
    targets: ["enforce", "dry_run"].map((mode) => ({
      service: mode,
      scrape: (now) => mockGuard(now, mode, { guard_postponed_indexers: 12 }),
    })),
    expectedAlerts: [
      {
        alert: "GuardActed",
        service: "enforce",
        from: "00:15",
        until: "00:30",
        description:
          "To protect the quota of enforce, the guard has postponed 12 of its indexers until after 00:00 UTC. " +
          "The exporter's status page lists them.",
      },
    ],
  },
  {
    name: "guard alerts fire when writes fail or postponed indexers still run",
    end: "00:29",
    targets: [
      { scrape: (now) => mockGuard(now, "enforce", { 'guard_write_failure{reason="forbidden"}': 1 }) },
      { service: "ignored", scrape: (now) => mockGuard(now, "enforce", { guard_ineffective_indexers: 2 }) },
    ],
    expectedAlerts: [
      {
        alert: "GuardCannotWrite",
        from: "00:15",
        description:
          "The guard cannot change schedules on contoso, so it does not protect the quota. Reason: forbidden. " +
          "Run `azure-search-exporter check --write-access --service contoso`.",
      },
      {
        alert: "GuardIneffective",
        service: "ignored",
        from: "00:15",
        description:
          "On ignored, the number of postponed indexers that still run on schedule is 2, " +
          "so postponing saves less runtime than expected.",
      },
    ],
  },
  {
    name: "process alerts fire once for two replicas, and ignore a brief failure",
    end: "01:30",
    targets: ["a", "b"].map((pod) => ({
      pod,
      scrape: (now) => {
        const isFailing = isBetween(now, "00:05", "00:10") || now >= 60;
        return {
          ...mockService(now),
          exporter_config_last_reload_successful: Number(!isFailing),
          exporter_discovery_up: Number(!isFailing || pod === "a"),
          'exporter_history_failure{reason="full"}': isFailing ? 1 : undefined,
        };
      },
    })),
    expectedAlerts: [
      {
        alert: "ExporterReloadFailed",
        service: null,
        from: "01:20",
        description:
          "An exporter still runs on its previous settings, and would not start with the new ones. " +
          "Instance: a:18640, b:18640. Run `azure-search-exporter check --offline`.",
      },
      {
        alert: "DiscoveryFailing",
        service: null,
        from: "01:20",
        description:
          "Discovery fails, so services that the exporter has not found yet are not monitored. " +
          "Instance: b:18640. Run `azure-search-exporter check`.",
      },
      {
        alert: "HistoryFailing",
        service: null,
        from: "01:20",
        description:
          "An exporter is not recording history, so usage reports get a gap and a restart loses state. Reason: full.",
      },
    ],
  },
  {
    name: "DiscoveryFailing replaces ExporterAbsent when no service was found",
    end: "00:30",
    targets: [{ scrape: () => ({ exporter_discovery_up: 0 }) }],
    expectedAlerts: [{ alert: "DiscoveryFailing", service: null, from: "00:20" }],
  },
];
