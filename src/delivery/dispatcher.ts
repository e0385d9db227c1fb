/**
 * This folder pays what tasks owe the outside world. The dispatcher claims due cursors and hands each to the courier of
 * its kind. What is not in hand is a row, so a backlog costs no memory.
 */
import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import QuickLRU from 'quick-lru';
import { CallFailed } from '../client/failure.js';
import { pause } from '../client/time-limit.js';
import { backoff } from '../protocol/backoff.js';
import { Alarm } from '../runtime/alarm.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Companion } from '../runtime/scheduler.js';
import type { CursorKind, Lane, Progress, TaskCursor } from '../store/cursors.js';
import type { Courier, Errand } from './courier.js';

const IN_HAND = 2048;
/** A lane holds at most this part of the room that is left, so that many stalled receivers still leave some. */
const LANE_PART = 1 / 16;
const RETRY = { delay: 500, maxDelay: 5 * 60_000, patience: 24 * 3_600_000 };
/** A failure keeps its place in the lane this long, so that a dead receiver's backlog cannot keep the process busy. */
const FAILURE_PACE = 250;
/** Before looking again at cursors that another process was claiming. */
const CONTENDED_WAIT = 50;

export type Couriers = Partial<Record<CursorKind, Courier>>;

export class Dispatcher implements Companion {
  private readonly alarm: Alarm;
  private readonly errands = new Set<Promise<void>>();
  private readonly inLane = new Map<string, number>();
  /** A dead receiver fails for each of its tasks, and one warning a minute says as much as thousands. */
  private readonly warnedOf = new QuickLRU<string, true>({ maxSize: 1000, maxAge: 60_000 });
  private readonly stopper = new AbortController();

  constructor(
    private readonly runtime: Runtime,
    private readonly couriers: Couriers,
  ) {
    this.alarm = new Alarm(runtime.clock, () => this.startDue(), runtime.logger);
    setMaxListeners(0, this.stopper.signal);
  }

  get idle(): boolean {
    return !this.alarm.working && this.errands.size === 0;
  }

  look(): void {
    this.alarm.now();
  }

  /** Carries on with what is due for up to `grace` milliseconds, and leaves the rest to the next process. */
  async stop(grace: number): Promise<void> {
    const giveUpAt = Date.now() + grace;
    while (!this.idle && Date.now() < giveUpAt) await delay(5);
    this.alarm.stop();
    this.stopper.abort();
    await this.runtime.peers.close();
    await this.alarm.working;
    await Promise.all(this.errands);
    for (const courier of Object.values(this.couriers)) await courier.close?.();
  }

  private async startDue(): Promise<void> {
    const { store, clock, node, onlyRun } = this.runtime;
    const lanes = await store.cursors.lanes(Object.keys(this.couriers) as CursorKind[], onlyRun);
    const now = clock.now();
    for (const { dueAt } of lanes) if (dueAt > now) this.alarm.at(dueAt);

    // The emptiest lanes go first, so that slow receivers cannot keep a quick one from the room that comes free.
    const due = lanes.filter(({ dueAt }) => dueAt <= now).sort((a, b) => this.load(a) - this.load(b));
    let room = IN_HAND - this.errands.size;
    const share = Math.ceil(room / due.length);
    const wanted = due.flatMap((lane) => {
      const courier = this.courierOf(lane);
      const width = courier.gather ? courier.width : Math.min(courier.width, Math.ceil(room * LANE_PART));
      const limit = Math.max(Math.min(width - this.load(lane), share), 0);
      room -= limit;
      return limit > 0 ? { ...lane, limit } : [];
    });
    if (wanted.length === 0) return;

    const claimed = await store.cursors.claim(node, wanted, onlyRun);
    for (const each of claimed) this.start(each);
    this.alarm.at(claimed.length > 0 ? now : now + CONTENDED_WAIT);

    const caughtUp = claimed.length > 0 && claimed.length < wanted.reduce((sum, { limit }) => sum + limit, 0);
    const gather = Math.min(...wanted.map((lane) => this.courierOf(lane).gather ?? 0));
    if (caughtUp && gather > 0) await delay(gather);
  }

  private start(claimed: TaskCursor): void {
    this.changeLoad(claimed.cursor, 1);
    const errand = this.run(claimed).finally(() => {
      this.errands.delete(errand);
      this.changeLoad(claimed.cursor, -1);
      this.look();
    });
    this.errands.add(errand);
  }

  private async run(claimed: TaskCursor): Promise<void> {
    const { signal } = this.stopper;
    const errand = { claimed, seq: claimed.cursor.seq, signal };
    let progress: Progress;
    try {
      progress = { next: await this.courierOf(claimed.cursor).deliver(errand), seq: errand.seq };
    } catch (error) {
      progress = signal.aborted ? { next: 'hand-over', seq: errand.seq } : this.failed(errand, error as Error);
    }
    await this.report(claimed, progress);
    if (progress.next !== 'retry') return;
    await pause(FAILURE_PACE, signal).catch(() => undefined);
  }

  private failed({ claimed: { task, cursor }, seq }: Errand, error: Error): Progress {
    const { clock, logger } = this.runtime;
    const now = clock.now();
    const { failures, failingSince } = seq > cursor.seq ? { failures: 0, failingSince: null } : cursor;
    const about = { taskId: task.id, correlationId: task.correlationId, kind: cursor.kind, receiver: cursor.lane };
    const retry = { ...RETRY, ...this.courierOf(cursor).retry };
    const lastChance = (failingSince ?? now) + retry.patience;
    if (now >= lastChance) {
      logger.error({ ...about, error: error.message }, 'A delivery was given up. See "baton deliveries".');
      return { next: 'retry', seq, error: error.message, dueAt: null };
    }
    if (failures === 0 && !this.warnedOf.has(laneKey(cursor))) {
      this.warnedOf.set(laneKey(cursor), true);
      logger.warn({ ...about, error: error.message }, 'A delivery failed, and will be tried again.');
    }
    const wait = Math.max(backoff(retry, failures + 1), (error instanceof CallFailed && error.retryAfter) || 0);
    return { next: 'retry', seq, error: error.message, dueAt: Math.min(now + wait, lastChance) };
  }

  /** While this node lives nobody else may take the cursor, so this tries for as long as it takes. */
  private async report(claimed: TaskCursor, progress: Progress): Promise<void> {
    for (let failures = 1; ; failures++) {
      try {
        await this.runtime.store.cursors.report(claimed, progress);
        return;
      } catch (error) {
        if (failures === 1) this.runtime.logger.error({ err: error }, 'The store failed.');
        if (this.stopper.signal.aborted) return;
        await pause(backoff({ delay: 100, maxDelay: 5000 }, failures), this.stopper.signal).catch(() => undefined);
      }
    }
  }

  private courierOf({ kind }: Lane): Courier {
    return this.couriers[kind] as Courier;
  }

  private load(lane: Lane): number {
    return this.inLane.get(laneKey(lane)) ?? 0;
  }

  private changeLoad(lane: Lane, by: number): void {
    const [key, load] = [laneKey(lane), this.load(lane) + by];
    if (load > 0) this.inLane.set(key, load);
    else this.inLane.delete(key);
  }
}

function laneKey({ kind, lane }: Lane): string {
  return `${kind} ${lane}`;
}
