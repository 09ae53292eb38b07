// Mock exporter samples, as docs/metrics.md defines them. Times are minutes since promtool's epoch, a midnight UTC.

export const MINUTES_PER_DAY = 1440;
const LIMIT_SECONDS = 86_400;

/** Values by series, such as `indexer_disabled{indexer="a"}`. An undefined value is an absent series. */
export type Samples = Record<string, number | undefined>;

/** Converts a time such as "18:30" to minutes. Hours from 24 are on the following days. */
export function parseTime(time: string): number {
  const [hours = 0, minutes = 0] = time.split(":").map(Number);
  return hours * 60 + minutes;
}

export function isBetween(now: number, from: string, until: string): boolean {
  return parseTime(from) <= now && now < parseTime(until);
}

/** A successful poll every `interval` minutes. */
export function mockPoll(now: number, interval: number = 1): Samples {
  return {
    up: 1,
    last_success_timestamp_seconds: (now - (now % interval)) * 60,
    poll_interval_seconds: interval * 60,
    service_runtime_reported: 1,
  };
}

export function mockFailedPoll(reason: string): Samples {
  return { up: 0, poll_interval_seconds: 60, [`poll_failure{operation="service",reason="${reason}"}`]: 1 };
}

function mockWindow(now: number): Samples {
  const start = (now - (now % MINUTES_PER_DAY)) * 60;
  return {
    service_runtime_window_start_timestamp_seconds: start,
    service_runtime_window_end_timestamp_seconds: start + MINUTES_PER_DAY * 60,
  };
}

/** A polled service with a quota. */
export function mockService(now: number, remaining: number = LIMIT_SECONDS / 2): Samples {
  return {
    ...mockPoll(now),
    ...mockWindow(now),
    service_runtime_quota_applies: 1,
    service_runtime_limit_seconds: LIMIT_SECONDS,
    service_runtime_used_seconds: LIMIT_SECONDS - remaining,
    service_runtime_remaining_seconds: remaining,
  };
}

export function mockReaderService(now: number, remaining: number): Samples {
  return { ...mockService(now, remaining), service_runtime_limit_seconds: undefined };
}

export function mockServiceWithoutQuota(now: number): Samples {
  return {
    ...mockPoll(now),
    ...mockWindow(now),
    service_runtime_quota_applies: 0,
    service_runtime_used_seconds: 3 * LIMIT_SECONDS,
  };
}

/** At risk if `exhaustion` is given. */
export function mockForecast(exhaustion?: string, probability: number = exhaustion ? 0.9 : 0.1): Samples {
  return {
    service_runtime_exhaustion_probability: probability,
    service_runtime_at_risk: exhaustion ? 1 : 0,
    service_runtime_exhaustion_timestamp_seconds: exhaustion ? parseTime(exhaustion) * 60 : undefined,
  };
}

/** A healthy hourly indexer with `overrides` applied. Their keys omit the `indexer_` prefix. */
export function mockIndexer(name: string, overrides: Samples = {}): Samples {
  const all = { disabled: 0, consecutive_failures: 0, schedule_interval_seconds: 3600, ...overrides };
  return Object.fromEntries(Object.entries(all).map(([key, value]) => [`indexer_${key}{indexer="${name}"}`, value]));
}

export function mockFleet(size: number, overrides: (index: number) => Samples): Samples {
  return Object.fromEntries(
    Array.from({ length: size }, (_, index) => Object.entries(mockIndexer(`t${index}`, overrides(index)))).flat(),
  );
}
