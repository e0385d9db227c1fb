import type { Gauge } from 'prom-client';
import type { CountedLimit } from '../../admin/queries/limits.js';

/** The gauges of limits. A key may be a caller's text, so each is summed over a limit's keys. */
export class LimitGauges {
  private readonly gauges: Record<'concurrency' | 'permits' | 'waiters' | 'longestWait', Gauge>;

  constructor(gauge: (name: string, help: string, labels: string) => Gauge) {
    this.gauges = {
      concurrency: gauge('limit_concurrency', 'How many permits a limit has for each key.', 'limit'),
      permits: gauge('limit_permits', 'Permits that are held or reserved.', 'limit'),
      waiters: gauge('limit_waiters', 'Steps and calls that wait for a limit.', 'limit'),
      longestWait: gauge('limit_longest_wait_seconds', "How long a limit's oldest waiter has waited.", 'limit'),
    };
  }

  show(limits: CountedLimit[]): void {
    const { gauges } = this;
    const now = Date.now();
    for (const gauge of Object.values(gauges)) gauge.reset();
    for (const { name: limit, size, permits, waiters, waitingSince } of limits) {
      if (size.concurrency !== undefined) gauges.concurrency.set({ limit }, size.concurrency);
      gauges.permits.set({ limit }, permits);
      gauges.waiters.set({ limit }, waiters);
      gauges.longestWait.set({ limit }, Math.max(now - (waitingSince ?? now), 0) / 1000);
    }
  }
}
