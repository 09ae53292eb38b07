// Field formats: unit, value mappings and colour thresholds.

import { type FieldConfig, MappingType, ThresholdsMode } from "@grafana/grafana-foundation-sdk/dashboard";

export interface FieldFormat {
  readonly unit: string;
  readonly decimals?: number;
  readonly min?: number;
  readonly max?: number;
  readonly valueMappings?: Record<number, { text: string; color: string }>;
  /** The base colour, used below the first step. */
  readonly color?: string;
  /** Thresholds, each with the value from which its colour applies. */
  readonly steps?: [minimum: number, color: string][];
  /** Displayed when the query returns no value. */
  readonly noValue?: string;
}

/** Grafana's seconds unit would display the budget as "1 day" and place axis ticks at irregular values. */
export const HOURS: FieldFormat = { unit: "suffix:h", decimals: 1 };
export const MINUTES: FieldFormat = { unit: "suffix:min", decimals: 1 };
export const SECONDS: FieldFormat = { unit: "s", decimals: 1 };
export const COUNT: FieldFormat = { unit: "locale", decimals: 0 };
export const PERCENT: FieldFormat = { unit: "percentunit", decimals: 0 };
export const WARNING_COUNT: FieldFormat = { ...COUNT, steps: [[1, "orange"]] };
export const EXHAUSTION_TIME: FieldFormat = {
  unit: "time:HH:mm z",
  steps: [[1, "orange"]],
  valueMappings: { 0: { text: "Not today", color: "green" } },
};

export function buildFieldConfig({
  valueMappings,
  color = "text",
  steps = [],
  ...passthrough
}: FieldFormat): FieldConfig {
  return {
    ...passthrough,
    ...(valueMappings && { mappings: [{ type: MappingType.ValueToText, options: valueMappings }] }),
    thresholds: {
      mode: ThresholdsMode.Absolute,
      steps: [{ value: null, color }, ...steps.map(([value, stepColor]) => ({ value, color: stepColor }))],
    },
  };
}
