import type { Json } from '../../../protocol/types.js';
import type { ResultEntry } from '../../../store/entries.js';
import type { FollowUpEntry, SignalEntry, UnreadCount } from '../../../store/incoming-entries.js';
import { countOf, nameOf } from '../../../store/unread.js';
import { received } from '../../api/received.js';
import type { Host } from '../../replay/host.js';
import type { Replayer } from '../../replay/replayer.js';
import { Timeouts } from './timeouts.js';

interface Unread {
  seq: number;
  entry: SignalEntry | FollowUpEntry;
}

/** A retry may be sent something before it has copied the older entries of its source. */
function oldestFirst(a: Unread, b: Unread): number {
  return Number(!a.entry.kept) - Number(!b.entry.kept) || a.seq - b.seq;
}

/**
 * Holds a task's unread signals and follow-ups, and the operations that wait for something from outside. A signal counts
 * as read only by the result that hands it to the code, so a crash or a timeout before that leaves it for the next.
 */
export class Inbox {
  readonly timeouts: Timeouts;
  /** The URL that the log records for each signal's name. */
  readonly callbackUrls = new Map<string, string>();
  /** The keys of the open approvals. */
  readonly approvals = new Set<string>();
  private readonly unread = new Map<string | null, Unread[]>();
  /** The keys of the operations that wait for each name, the first to begin first, and the names that each waits for. */
  private readonly receivers = new Map<string | null, Set<string>>();
  private readonly namesOf = new Map<string, string[]>();

  constructor(
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {
    this.timeouts = new Timeouts(host, replayer);
  }

  add(seq: number, entry: SignalEntry | FollowUpEntry): void {
    const name = nameOf(entry);
    const [op] = this.receivers.get(name) ?? [];
    if (op !== undefined) return this.handOver(op, entry as SignalEntry);
    const added = { seq, entry };
    const queue = this.unread.get(name) ?? [];
    queue.splice(queue.findLastIndex((each) => oldestFirst(each, added) < 0) + 1, 0, added);
    this.unread.set(name, queue);
  }

  /** Removes what an earlier execution has read. */
  noteRead({ name, count }: UnreadCount): void {
    this.unread.get(name)?.splice(0, count);
  }

  noteFinished(op: string): void {
    this.timeouts.end(op);
    this.approvals.delete(op);
    for (const name of this.namesOf.get(op) ?? []) this.receivers.get(name)?.delete(op);
    this.namesOf.delete(op);
  }

  /** Finishes the operation with the oldest signal that has one of these names, now or when one comes. Says if it waits. */
  receive(op: string, names: string[]): boolean {
    const [oldest] = names.flatMap((name) => this.unread.get(name)?.[0] ?? []).sort(oldestFirst);
    if (oldest) {
      this.unread.get(nameOf(oldest.entry))?.shift();
      this.handOver(op, oldest.entry as SignalEntry);
      return false;
    }
    this.namesOf.set(op, names);
    for (const name of names) this.receivers.set(name, (this.receivers.get(name) ?? new Set<string>()).add(op));
    return true;
  }

  /** Makes the result that hands the unread follow-ups to an operation. */
  takeFollowUps(op: string): ResultEntry {
    const entries = (this.unread.get(null)?.splice(0) ?? []).map(({ entry }) => entry as FollowUpEntry);
    const value = entries.map(({ message }) => received(message)) as unknown as Json;
    const bytes = entries.reduce((sum, entry) => sum + countOf(entry).bytes, 0);
    return {
      type: 'result',
      op,
      value,
      ...(entries.length > 0 && { read: { name: null, count: entries.length, bytes } }),
    };
  }

  private handOver(op: string, entry: SignalEntry): void {
    this.noteFinished(op);
    const result: ResultEntry = { type: 'result', op, value: entry.signal as unknown as Json, read: countOf(entry) };
    this.replayer.work(() => this.host.append([result]));
  }
}
