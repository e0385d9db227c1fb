import type { LimitRequest, PermitHandle } from '../../agent/replay/host.js';
import type { LimitSize, NewWaiter } from '../../store/limits.js';
import type { RuntimeServices } from '../services.js';

export type LimitServices = Pick<RuntimeServices, 'store' | 'feed' | 'lease' | 'clock' | 'logger' | 'outages'>;

/** A request for permits that an execution on this node has made. */
export interface Ticket extends Pick<LimitRequest, 'continuing' | 'listener'> {
  waiter: NewWaiter;
  /** Unique on this node. It marks the permit that the ticket is granted. */
  token: number;
}

/** What becomes of a permit that its holder is done with. */
export type Fate = Parameters<PermitHandle['end']>[0];

/** What this node knows and the store does not. A pass reads it, and changes none of it. */
export interface Tickets {
  node: string;
  /** The size of each limit as this node's code last gave it, which overrides the stored one. */
  sizes: ReadonlyMap<string, LimitSize>;
  /** The tickets that wait in memory, by the id of their request. */
  waiting: ReadonlyMap<string, Ticket>;
  /** The tokens of the permits that are in use. */
  held: ReadonlySet<number>;
  returned: ReadonlyMap<number, Fate>;
}

/** What has happened on this node since the last pass. */
export class Batch {
  readonly keys = new Set<string>();
  /** The tickets that may have no row yet, and those that have been given one and not yet told how long they will wait. */
  readonly arrived = new Set<Ticket>();
  readonly queued = new Set<Ticket>();
  /** The waiters whose tasks have ended. */
  readonly withdrawn: NewWaiter[] = [];
  readonly returnedTokens: number[] = [];
  /** Whether to look at the tasks that have reservations. */
  checkReservations = false;

  touch(keys: Iterable<string>): void {
    for (const key of keys) this.keys.add(key);
  }
}
