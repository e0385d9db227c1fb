import { setTimeout as delay } from 'node:timers/promises';
import { backoff, type RetryPolicy } from '../protocol/backoff.js';
import { systemClock } from '../protocol/clock.js';
import { CallFailed } from './failure.js';

/** A signal that aborts with its parent, by hand, or after a time. Release it, or a long-lived parent keeps it. */
export class TimeLimit {
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  private cancelTimer: (() => void) | undefined;
  private readonly follow = (): void => this.abort(this.parent?.reason);

  constructor(private readonly parent?: AbortSignal) {
    if (parent?.aborted) this.follow();
    else parent?.addEventListener('abort', this.follow);
  }

  /** `what` completes "… within 30 s". */
  after(milliseconds: number | undefined, reason: string, what: string): this {
    if (milliseconds === undefined) return this;
    this.cancelTimer = systemClock.at(Date.now() + milliseconds, () =>
      this.abort(new CallFailed('timeout', reason, `${what} within ${milliseconds / 1000} s.`)),
    );
    return this;
  }

  stopTimer(): void {
    this.cancelTimer?.();
  }

  abort(reason?: unknown): void {
    this.controller.abort(reason);
  }

  release(): void {
    this.stopTimer();
    this.parent?.removeEventListener('abort', this.follow);
  }

  async during<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T> {
    try {
      return await action(this.signal);
    } finally {
      this.release();
    }
  }
}

/** Rejects with the signal's own reason. */
export async function pause(milliseconds: number, signal: AbortSignal | undefined): Promise<void> {
  await delay(milliseconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

export function waitAfter(error: CallFailed, policy: Omit<RetryPolicy, 'attempts'>, failures: number): number {
  return Math.max(error.retryAfter ?? 0, backoff(policy, failures));
}

export interface Persistence {
  retry: RetryPolicy;
  /** Told of each failure that is tried again, with the wait in milliseconds. */
  onRetry?: ((error: CallFailed, wait: number) => void) | undefined;
}

/** Tries again after a transient failure. */
export async function retrying<T>(
  { retry, onRetry }: Persistence,
  signal: AbortSignal | undefined,
  action: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof CallFailed) || error.kind !== 'transient' || failures >= retry.attempts) throw error;
      const wait = waitAfter(error, retry, failures);
      onRetry?.(error, wait);
      await pause(wait, signal);
    }
  }
}
