import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { RuntimeServices } from '../runtime/services.js';
import type { DeliveryOutcome, OutboxKind, ReceiverKey, TaskOutboxEntry } from '../store/outbox.js';
import { pause } from '../util/abort.js';
import { backoff } from '../util/backoff.js';
import { ExpiringCache } from '../util/expiring-cache.js';
import { PollTimer } from '../util/poll-timer.js';
import { retry } from '../util/retry.js';
import { nextAttemptAt } from './retry-policy.js';
import type { Delivery, Sender } from './sender.js';

const MAX_IN_FLIGHT = 2048;

/** One receiver gets at most this share of the room that is left, so that many stalled receivers still leave some. */
const RECEIVER_SHARE = 1 / 16;

/** A failed delivery counts as in flight this much longer, so that a dead receiver's backlog cannot keep the process busy. */
const FAILURE_PAUSE_MS = 250;

/** How long to wait before looking again at due entries that another node was claiming. */
const CONTENDED_WAIT_MS = 50;

const STORE_BACKOFF = { delay: 100, maxDelay: 5000 };

export type Senders = Partial<Record<OutboxKind, Sender>>;

/**
 * Claims the outbox entries that are due, hands each to the sender of its kind, and stores the outcome. A failure is
 * stored with the time of its retry. An entry that is not in flight is only a row, so a backlog costs no memory.
 */
export class Dispatcher {
  private readonly timer: PollTimer;
  private readonly inFlight = new Set<Promise<void>>();
  private readonly inFlightByReceiver = new Map<string, number>();
  /** A dead receiver fails for each of its tasks, so it is reported only once a minute. */
  private readonly warnedOf = new ExpiringCache<true>({ maxSize: 1000, maxAge: 60_000 });
  private readonly stopper = new AbortController();

  constructor(
    private readonly services: Pick<RuntimeServices, 'store' | 'feed' | 'lease' | 'clock' | 'logger'>,
    private readonly senders: Senders,
    private readonly onlyCorrelationId: string | undefined,
  ) {
    this.timer = new PollTimer(services.clock, () => this.startDue(), services.logger);
    setMaxListeners(0, this.stopper.signal);
  }

  get idle(): boolean {
    return !this.timer.working && this.inFlight.size === 0;
  }

  start(): void {
    const poll = (): void => this.timer.now();
    this.services.feed.observe({
      written: ({ outboxDue }) => outboxDue && poll(),
      storeChanged: (work) => work.includes('outbox') && poll(),
    });
    poll();
  }

  /** Goes on delivering for up to `grace` milliseconds, and leaves the rest to the next node. */
  async stop(grace: number): Promise<void> {
    const giveUpAt = performance.now() + grace;
    while (!this.idle && performance.now() < giveUpAt) await delay(5);
    this.timer.stop();
    this.stopper.abort();
    await this.timer.working;
    await Promise.all(this.inFlight);
    for (const sender of Object.values(this.senders)) await sender.close?.();
  }

  private async startDue(): Promise<void> {
    const { store, clock, lease } = this.services;
    const receivers = await store.outbox.receivers(Object.keys(this.senders) as OutboxKind[], this.onlyCorrelationId);
    const now = clock.now();
    for (const { dueAt } of receivers) if (dueAt > now) this.timer.at(dueAt);

    const wanted = this.shareRoom(receivers.filter(({ dueAt }) => dueAt <= now));
    if (wanted.length === 0) return;
    const claimed = await store.outbox.claim(lease.node, wanted, this.onlyCorrelationId);
    for (const each of claimed) this.dispatch(each);
    this.timer.at(claimed.length > 0 ? now : now + CONTENDED_WAIT_MS);

    const caughtUp = claimed.length > 0 && claimed.length < wanted.reduce((sum, { limit }) => sum + limit, 0);
    const linger = Math.min(...wanted.map((key) => this.senderOf(key).linger ?? 0));
    if (caughtUp && linger > 0) await delay(linger);
  }

  /** Says how many entries to claim for each receiver. The least busy go first, so slow ones cannot starve a quick one. */
  private shareRoom(due: ReceiverKey[]): (ReceiverKey & { limit: number })[] {
    let room = MAX_IN_FLIGHT - this.inFlight.size;
    const evenShare = Math.ceil(room / due.length);
    return due
      .sort((a, b) => this.loadOf(a) - this.loadOf(b))
      .flatMap((key) => {
        const sender = this.senderOf(key);
        const most = sender.linger
          ? sender.concurrency
          : Math.min(sender.concurrency, Math.ceil(room * RECEIVER_SHARE));
        const limit = Math.max(Math.min(most - this.loadOf(key), evenShare), 0);
        room -= limit;
        return limit > 0 ? { ...key, limit } : [];
      });
  }

  private dispatch(claimed: TaskOutboxEntry): void {
    this.changeLoad(claimed.entry, 1);
    const delivering = this.deliver(claimed).finally(() => {
      this.inFlight.delete(delivering);
      this.changeLoad(claimed.entry, -1);
      this.timer.now();
    });
    this.inFlight.add(delivering);
  }

  private async deliver(claimed: TaskOutboxEntry): Promise<void> {
    const { signal } = this.stopper;
    const delivery = { claimed, seq: claimed.entry.seq, signal };
    let outcome: DeliveryOutcome;
    try {
      outcome = { next: await this.senderOf(claimed.entry).deliver(delivery), seq: delivery.seq };
    } catch (error) {
      outcome = signal.aborted ? { next: 'hand-over', seq: delivery.seq } : this.planRetry(delivery, error as Error);
    }
    await this.storeOutcome(claimed, outcome);
    if (outcome.next === 'retry') await pause(FAILURE_PAUSE_MS, signal).catch(() => undefined);
  }

  private planRetry({ claimed: { task, entry }, seq }: Delivery, error: Error): DeliveryOutcome {
    const { clock, logger } = this.services;
    // Any progress starts the count of failures again.
    const streak = seq > entry.seq ? { failures: 0, failingSince: null } : entry;
    const dueAt = nextAttemptAt(this.senderOf(entry), streak, error, clock.now());

    const { kind, receiver } = entry;
    const fields = { taskId: task.id, correlationId: task.correlationId, kind, receiver, error: error.message };
    if (dueAt === null) {
      logger.error(fields, 'A delivery was given up. See "baton deliveries".');
    } else if (streak.failures === 0 && !this.warnedOf.has(nameOf(entry))) {
      this.warnedOf.set(nameOf(entry), true);
      logger.warn(fields, 'A delivery failed, and will be tried again.');
    }
    return { next: 'retry', seq, error: error.message, dueAt };
  }

  /** No other node may take the entry while this one holds its lease, so the write is retried until the node stops. */
  private async storeOutcome(claimed: TaskOutboxEntry, outcome: DeliveryOutcome): Promise<void> {
    const { store, logger } = this.services;
    const { signal } = this.stopper;
    const write = (): Promise<void> => store.outbox.report(claimed, outcome);
    await retry(write, {
      signal,
      waitAfter(error, failures) {
        if (failures === 1) logger.error({ err: error }, 'The store failed.');
        return backoff(STORE_BACKOFF, failures);
      },
    })
      // The node is stopping. One last try may spare the receiver a repeat.
      .catch(write)
      .catch(() => undefined);
  }

  private senderOf({ kind }: ReceiverKey): Sender {
    return this.senders[kind] as Sender;
  }

  private loadOf(key: ReceiverKey): number {
    return this.inFlightByReceiver.get(nameOf(key)) ?? 0;
  }

  private changeLoad(key: ReceiverKey, by: number): void {
    const load = this.loadOf(key) + by;
    if (load > 0) this.inFlightByReceiver.set(nameOf(key), load);
    else this.inFlightByReceiver.delete(nameOf(key));
  }
}

function nameOf({ kind, receiver }: ReceiverKey): string {
  return `${kind} ${receiver}`;
}
