/** The console and the command line both use this, so it imports nothing. */

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** Says what a limit allows, as in "8 at once, 500 per 1m". */
export function describeSize(size: {
  concurrency: number | null;
  rate: { count: number; perMs: number } | null;
}): string {
  const { concurrency, rate } = size;
  return [concurrency && `${concurrency} at once`, rate && `${rate.count} per ${period(rate.perMs)}`]
    .filter(Boolean)
    .join(', ');
}

function period(milliseconds: number): string {
  const [unit, length] = Object.entries(UNITS).find(([, each]) => milliseconds % each === 0) ?? ['ms', 1];
  return `${milliseconds / length}${unit}`;
}
