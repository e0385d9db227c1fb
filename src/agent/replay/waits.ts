import { AsyncResource } from 'node:async_hooks';
import TinyQueue from 'tinyqueue';
import type { Clock } from '../../util/clock.js';

interface Wait {
  /** By `steadyNow`, so that setting the clock back does not lengthen a wait in memory. */
  until: number;
  /** Breaks a tie between waits that end at the same time. */
  order: number;
  /** The callback is removed when the wait is cancelled. */
  onDue: (() => void) | undefined;
}

/** The times that one execution waits for, with one timer for the earliest. */
export class Waits {
  private readonly queue = new TinyQueue<Wait>([], (a, b) => a.until - b.until || a.order - b.order);
  private count = 0;
  private timer: { time: number; cancel: () => void } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onTimer: () => void,
  ) {}

  /** Returns the function that cancels the wait. */
  add(until: number, onDue: () => void): () => void {
    // The timer fires in the async context of whichever task set it, so the caller's context is restored.
    const caller = new AsyncResource('BatonWait');
    const steadyUntil = until + this.clock.setBack();
    const wait: Wait = { until: steadyUntil, order: this.count++, onDue: () => caller.runInAsyncScope(onDue) };
    this.queue.push(wait);
    return () => (wait.onDue = undefined);
  }

  /** When the first wait ends, if there is one. */
  earliest(): number | undefined {
    while (this.queue.length > 0 && !this.queue.peek()?.onDue) this.queue.pop();
    const wait = this.queue.peek();
    return wait && wait.until - this.clock.setBack();
  }

  endEarliest(): void {
    this.queue.pop()?.onDue?.();
  }

  /** Infinity clears the timer. */
  setTimer(time: number): void {
    if (this.timer?.time === time) return;
    this.timer?.cancel();
    const fire = (): void => {
      this.timer = undefined;
      this.onTimer();
    };
    this.timer = time === Infinity ? undefined : { time, cancel: this.clock.at(time, fire) };
  }
}
