/** When a failed delivery, such as a webhook's, is retried, and when it is given up. */
import { CallFailed } from '../client/failure.js';
import { backoff } from '../util/backoff.js';
import type { Sender } from './sender.js';

const DEFAULT_RETRY = { delay: 500, maxDelay: 5 * 60_000, giveUpAfter: 24 * 3_600_000 };

/** The failures before this one, since the last delivery that succeeded. */
export interface FailureStreak {
  failures: number;
  failingSince: number | null;
  /** An operator's retry starts the time to give up again. */
  retriedAt?: number | null;
}

/** The time of the next attempt: after a backoff, or the receiver's `Retry-After` if that is later. Null gives up. */
export function nextAttemptAt(sender: Sender, streak: FailureStreak, error: Error, now: number): number | null {
  const policy = { ...DEFAULT_RETRY, ...sender.retry };
  const giveUpAt = (streak.retriedAt ?? streak.failingSince ?? now) + policy.giveUpAfter;
  if (now >= giveUpAt) return null;
  const retryAfter = (error instanceof CallFailed && error.retryAfter) || 0;
  return Math.min(now + Math.max(backoff(policy, streak.failures + 1), retryAfter), giveUpAt);
}
