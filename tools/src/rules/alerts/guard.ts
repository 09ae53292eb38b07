// What the guard did, and the ways in which it can fail to protect the quota.

import { joinLines } from "../../promql.ts";
import { type Alert, ALERT_VALUE, type Context, formatCommand, listReasons, SERVICE_NAME } from "../alert.ts";
import { aggregateByService, queryLatest, queryRecent, SCRAPE_GAP_RANGE } from "../expressions.ts";

export function buildGuardAlerts({ metrics, settings }: Context): Alert[] {
  const enforcing = metrics.withMatcher('mode="enforce"').selectLast("guard_mode", SCRAPE_GAP_RANGE);
  const postponed = joinLines(
    metrics.selectLast("guard_postponed_indexers", SCRAPE_GAP_RANGE),
    `and ignoring (mode) ${enforcing} == 1`,
  );
  const shared = { severity: "warning", holdOffMinutes: settings.guardHoldOffMinutes } as const;

  return [
    {
      name: "AzureSearchGuardActed",
      comment: "Counts the indexers that an enforcing guard has postponed. A dry run raises no alert.",
      expr: `${aggregateByService("max", postponed)} > 0`,
      summary: `The guard has postponed indexers on ${SERVICE_NAME}.`,
      description:
        `To protect the quota of ${SERVICE_NAME}, the guard has postponed ${ALERT_VALUE} of its indexers ` +
        "until after 00:00 UTC. The exporter's status page lists them.",
      ...shared,
    },
    {
      name: "AzureSearchGuardCannotWrite",
      comment: "The guard's updates of indexer schedules fail.",
      expr: queryRecent(metrics, "guard_write_failure"),
      summary: `The guard cannot postpone indexers on ${SERVICE_NAME}.`,
      description: `The guard cannot change schedules on ${SERVICE_NAME}, so it does not protect the quota.`,
      details: [listReasons("guard_write_failure")],
      action: `${formatCommand("check --write-access")}.`,
      ...shared,
    },
    {
      name: "AzureSearchGuardIneffective",
      comment: "Counts the postponed indexers that still run on their schedule.",
      expr: `${queryLatest(metrics, "guard_ineffective_indexers")} > 0`,
      summary: `Postponed indexers on ${SERVICE_NAME} still run.`,
      description:
        `On ${SERVICE_NAME}, the number of postponed indexers that still run on schedule is ${ALERT_VALUE}, ` +
        "so postponing saves less runtime than expected.",
      ...shared,
    },
  ];
}
