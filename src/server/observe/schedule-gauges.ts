import { setTimeout as delay } from 'node:timers/promises';
import type { Gauge } from 'prom-client';
import { listSchedules } from '../../admin/queries/schedules.js';
import type { Store } from '../../store/contract.js';
import { WAIT_MS } from './task-gauges.js';

/** Each schedule's last and next firing. They are read from the store, so every node reports the same. */
export class ScheduleGauges {
  private readonly last: Gauge;
  private readonly next: Gauge;

  constructor(
    private readonly store: Store,
    gauge: (name: string, help: string, labels?: string) => Gauge,
  ) {
    this.last = gauge('schedule_last_timestamp_seconds', 'The last firing that made a task.', 'agent schedule');
    this.next = gauge('schedule_next_timestamp_seconds', 'The next firing.', 'agent schedule');
  }

  /** If the store fails or is slow, the last times stand. */
  async refresh(): Promise<void> {
    await Promise.race([this.read().catch(() => undefined), delay(WAIT_MS, undefined, { ref: false })]);
  }

  private async read(): Promise<void> {
    const schedules = await listSchedules(this.store);
    for (const gauge of [this.last, this.next]) gauge.reset();
    for (const { agent, definition, last, nextAt } of schedules) {
      const labels = { agent, schedule: definition.id };
      if (last) this.last.set(labels, last.at / 1000);
      this.next.set(labels, nextAt / 1000);
    }
  }
}
