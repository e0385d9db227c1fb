/**
 * How long an exchange listens to a silent callee, when it polls instead, and when the task counts as lost.
 *
 * Chunks are not logged as they come, so a silence that must outlast a restart is measured from an entry that has a digest
 * of the task. Only a fresh snapshot with the same digest shows that it has lasted.
 */
import stringify from 'safe-stable-stringify';
import { joinChunks } from '../../client/chunks.js';
import { statusKey } from '../../client/follow/catch-up.js';
import type { Task } from '../../protocol/types.js';
import { digest } from '../../util/ids.js';
import type { ExchangeLog } from './exchange-log.js';
import type { Relay } from './relay.js';

/** The calling task stays in memory, listening, until the agent has been silent this long. */
export const MAX_SILENCE_MS = 30_000;
/** A relay listens for longer, because its caller is waiting for each chunk. It stops soon if the agent is failing. */
export const RELAY_SILENCE_MS = { usual: 5 * 60_000, failing: 10_000 };
/** After that the remote task is polled. The interval is a share of the silence so far, within these bounds. */
export const POLL = { share: 1 / 20, minMs: 6000, maxMs: 120_000 };

export class Silence {
  constructor(
    private readonly plan: { op: string; relay?: Relay | undefined; idleTimeout?: number | undefined },
    private readonly log: ExchangeLog,
  ) {}

  get listensUntil(): number {
    return Math.min(this.log.lastHeardAt + (this.plan.relay ? RELAY_SILENCE_MS.usual : MAX_SILENCE_MS), this.lostAt);
  }

  get lostAt(): number {
    return this.log.lastHeardAt + (this.plan.idleTimeout ?? Infinity);
  }

  /** Whether a snapshot shows that the task has moved. A call that logs no silence goes by later events alone. */
  isBrokenBy(task: Task): boolean {
    const { silent } = this.log;
    return this.isLogged && (!silent || silent.key !== digestOf(task));
  }

  /** Logs that the task has looked like this since it was last heard from, and returns the time of the next poll. */
  pollAt(task: Task | undefined, now: number, minWait = POLL.minMs): number {
    const { silent, lastHeardAt: since } = this.log;
    const key = this.isLogged && task && digestOf(task);
    if (key && (silent?.key !== key || silent.since !== since))
      this.log.write({ type: 'call', event: 'silent', op: this.plan.op, key, since });
    const wait = Math.max(Math.min((now - since) * POLL.share, POLL.maxMs), minWait);
    return Math.min(now + Math.ceil(wait), this.lostAt);
  }

  private get isLogged(): boolean {
    return this.plan.idleTimeout !== undefined || this.plan.relay !== undefined;
  }
}

function digestOf({ status, artifacts = [] }: Task): string {
  return digest(stringify([statusKey(status), artifacts.map(({ parts }) => joinChunks(parts))]));
}
