/** What a scenario is given and what it gives back. */
export interface Effort {
  rounds: number;
  /** Of load, in one round and in the warm-up. */
  seconds: number;
}

export interface Row {
  measure: string;
  result: string;
  /** A row without one is there for comparison. */
  target?: { text: string; met: boolean };
}

export type Scenario = (effort: Effort) => Promise<Row[]>;

export const CONNECTIONS = 64;

export async function repeat<T>(rounds: number, measure: () => Promise<T>): Promise<T[]> {
  const samples: T[] = [];
  while (samples.length < rounds) samples.push(await measure());
  return samples;
}

/** Does something `count` times, on all connections at once. */
export async function inParallel(count: number, action: () => Promise<unknown>): Promise<void> {
  let left = count;
  const connection = async (): Promise<void> => {
    while (left-- > 0) await action();
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
}

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function figure(value: number, decimals = 0): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** The median, then the range if there is more than one sample. */
export function summary(samples: number[], unit: string, decimals = 0): string {
  const middle = `${figure(median(samples), decimals)} ${unit}`;
  if (samples.length === 1) return middle;
  return `${middle} (${figure(Math.min(...samples), decimals)} to ${figure(Math.max(...samples), decimals)})`;
}
