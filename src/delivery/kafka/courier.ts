import type { Store } from '../../store/contract.js';
import { LOG_PAGE } from '../../store/events.js';
import type { Courier, Errand } from '../courier.js';
import type { Publisher } from './publisher.js';
import { entryRecord } from './records.js';

/** Publishes each task's events from its cursor, which it has from its first entry to its last. */
export class KafkaCourier implements Courier {
  readonly width = 1024;
  /** A short task then goes out in one piece, for one claim and one read. */
  readonly gather = 100;
  /** The operator's own brokers are never given up. */
  readonly retry = { maxDelay: 10_000, patience: Infinity };

  constructor(
    private readonly store: Store,
    private readonly publisher: Publisher,
    private readonly topic: string,
  ) {}

  async deliver(errand: Errand): Promise<'rest' | 'drop'> {
    const { task } = errand.claimed;
    const page = await this.store.read(task.id, { after: errand.seq, limit: LOG_PAGE });
    const owed = page.flatMap((logged) => {
      const record = entryRecord(this.topic, task, logged);
      return record ? { seq: logged.seq, record } : [];
    });
    await this.publisher.publish(
      owed.map(({ record }) => record),
      errand.signal,
      (count) => (errand.seq = owed[count - 1]?.seq ?? errand.seq),
    );
    const last = page.at(-1);
    errand.seq = last?.seq ?? errand.seq;
    return last?.entry.type === 'ended' ? 'drop' : 'rest';
  }
}
