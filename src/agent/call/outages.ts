/** The retries that spend no attempts: those of a task that the agent has taken, and of a proxy whose agent is down. */
import type { CallFailed } from '../../client/failure.js';
import { MAX_DEPLOY_MS, mayBeProxy } from '../../client/follow/failures.js';
import { waitAfter } from '../../client/retry.js';
import type { RetryEntry } from '../../store/call-entries.js';
import { backoff } from '../../util/backoff.js';
import type { Clock } from '../../util/clock.js';
import type { ExchangeLog } from './exchange-log.js';
import type { ExchangePlan } from './exchange.js';
import { POLL } from './silence.js';

/** With no deadline, an agent is given up after an outage this long. */
const MAX_OUTAGE_MS = 24 * 3_600_000;
/** There is no limit on attempts, so they are never more frequent than this, whatever the call's policy. */
const MIN_BACKOFF = { delay: 100, maxDelay: 5000 };
/** A task whose replica has been down for this long is lost, if another replica can take it. */
const FAILOVER_MS = 15_000;
/** Before the agent has a task, the wait between tries is a share of the outage so far. */
const UNSENT_WAIT = { share: 1 / 4, minMs: 250, maxMs: 60_000 };

export class Outages {
  /** When the present connection began. */
  connectedAt = 0;

  constructor(
    private readonly plan: Pick<ExchangePlan, 'retry' | 'idleTimeout' | 'resends'>,
    private readonly log: ExchangeLog,
    private readonly clock: Clock,
  ) {}

  /** The last failure of the current outage. A poll that succeeds is not logged, so after the ack it must be recent. */
  get lastFailure(): RetryEntry | undefined {
    const { ack, pendingRetry } = this.log;
    return !ack || this.clock.now() - (pendingRetry?.until ?? 0) < POLL.maxMs ? pendingRetry : undefined;
  }

  /** Makes the entry for a failure once the task is known, with the time since which only a proxy has answered. */
  entryFor(error: CallFailed, wait: (failures: number) => number): RetryEntry {
    const previous = this.lastFailure;
    const now = this.clock.now();
    const entry = this.log.retryEntry(error, previous, wait);
    if (!mayBeProxy(error)) return entry;
    return { ...entry, proxySince: (isUnbroken(previous, now) ? previous.proxySince : undefined) ?? now };
  }

  /** Makes the entry for the next connection to a task that the agent has taken, unless the task is given up. */
  nextForTask(error: CallFailed, hasOtherReplica: boolean): RetryEntry | undefined {
    const { retry, idleTimeout, resends } = this.plan;
    const previous = this.lastFailure;
    const now = this.clock.now();
    const entry = this.entryFor(error, (failures) =>
      Math.max(waitAfter(error, retry, failures), backoff(MIN_BACKOFF, failures)),
    );
    if (now - (entry.proxySince ?? now) >= MAX_DEPLOY_MS) return undefined;
    if (idleTimeout === undefined)
      return this.log.submit.until === undefined && now - entry.since > MAX_OUTAGE_MS ? undefined : entry;

    const downSince = (isUnbroken(previous, this.connectedAt) ? previous.downSince : undefined) ?? now;
    const lostAt = downSince + Math.min(idleTimeout, resends && hasOtherReplica ? FAILOVER_MS : Infinity);
    return now >= lostAt ? undefined : { ...entry, downSince, until: Math.min(entry.until, lostAt) };
  }

  /** Makes the entry for the next try of a message that the agent was not there to take. */
  nextForMessage(error: CallFailed): RetryEntry | undefined {
    const previous = this.lastFailure;
    const outage = previous ? this.clock.now() - previous.since : 0;
    if (outage > MAX_OUTAGE_MS) return undefined;
    const wait = Math.min(Math.max(outage * UNSENT_WAIT.share, UNSENT_WAIT.minMs), UNSENT_WAIT.maxMs);
    const jittered = Math.max(Math.ceil(wait * (0.5 + Math.random() / 2)), error.retryAfter ?? 0);
    return { ...this.log.retryEntry(error, previous, () => jittered), attempt: previous?.attempt ?? 0 };
  }
}

/** What comes a whole poll after the last retry was due follows a success. */
function isUnbroken(previous: RetryEntry | undefined, time: number): previous is RetryEntry {
  return previous !== undefined && time - previous.until < POLL.minMs;
}
