// What a panel shows in place of a value that this setup does not report.

import { SERVICE_LABEL } from "../promql.ts";
import type { FieldFormat } from "./field-formats.ts";
import { mapToConstant, selectFirstPresent } from "./queries.ts";

export const NEEDS_INDEXERS = "No indexer is reported: detail is service, or the first read is not done";
export const NEEDS_FULL_DETAIL = 'Needs detail = "full"';

export type AbsenceReason = [text: string, condition: string];

/**
 * Falls back from `expr` to the text of the first of `reasons` whose condition matches. Each reason is encoded as a
 * negative value, so `expr` must have none. Conditions are matched by service.
 */
export function explainAbsence(
  expr: string,
  format: FieldFormat,
  reasons: AbsenceReason[],
): { expr: string; format: FieldFormat } {
  const fallbacks = reasons.map(
    ([, condition], index) => `on (${SERVICE_LABEL}) ${mapToConstant(condition, -1 - index)}`,
  );
  const mappings = Object.fromEntries(reasons.map(([text], index) => [-1 - index, { text, color: "#8e8e8e" }]));
  return {
    expr: selectFirstPresent(expr, ...fallbacks),
    format: { ...format, valueMappings: { ...format.valueMappings, ...mappings } },
  };
}
