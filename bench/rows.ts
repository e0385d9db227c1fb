/** From samples to rows of the report. */
import type { Effort, Row } from './scenario.js';

/** A bound on a median. */
export type Goal = { least: number } | { most: number } | { under: number };

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function figure(value: number, decimals = 0): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** A count for this effort, and its wording in a row, which tells if it was cut. */
export function sized(full: number, { small }: Effort): { count: number; text: string } {
  const count = small ? full / 10 : full;
  return { count, text: small ? `${figure(count)} (cut from ${figure(full)})` : figure(full) };
}

/** The median, then the range if there is more than one sample. */
export function row(
  measure: string,
  samples: number[],
  unit: string,
  { decimals = 0, goal }: { decimals?: number; goal?: Goal } = {},
): Row {
  const middle = median(samples);
  const range = ` (${figure(Math.min(...samples), decimals)} to ${figure(Math.max(...samples), decimals)})`;
  const result = `${figure(middle, decimals)} ${unit}${samples.length > 1 ? range : ''}`;
  return { measure, result, ...(goal && { target: judge(middle, goal, unit) }) };
}

/** Each round gives a ratio of its own. */
export function ratioRow(measure: string, samples: number[], others: number[], goal?: Goal): Row {
  const ratios = samples.map((sample, round) => sample / (others[round] ?? NaN));
  return row(measure, ratios, 'times', { decimals: median(ratios) < 10 ? 2 : 1, goal });
}

/** A rate that is in the chart too. */
export function barRow(work: string, server: string, rates: number[]): Row {
  return { ...row(`${work}, ${server}`, rates, 'a second'), bar: { work, server, rate: Math.round(median(rates)) } };
}

function judge(value: number, goal: Goal, unit: string): Row['target'] {
  const amount = (bound: number): string => `${bound.toLocaleString('en-US')} ${unit}`;
  if ('least' in goal) return { text: `at least ${amount(goal.least)}`, met: value >= goal.least };
  if ('most' in goal) return { text: `at most ${amount(goal.most)}`, met: value <= goal.most };
  return { text: `under ${amount(goal.under)}`, met: value < goal.under };
}
