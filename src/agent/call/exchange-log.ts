import { statusKey } from '../../client/follow/catch-up.js';
import { readParts } from '../../protocol/content.js';
import { isSettled } from '../../protocol/states.js';
import type { Message, TaskStatus } from '../../protocol/types.js';
import type { AckEntry, CallEntry, RetryEntry, SilentEntry, SubmitEntry } from '../../store/call-entries.js';
import type { Logged, ResultEntry } from '../../store/entries.js';
import type { OutboxChange } from '../../store/outbox.js';
import type { Host } from '../replay/host.js';
import type { Replayer } from '../replay/replayer.js';

/** These bound how much a talkative callee can add to our log. */
const MAX_STATUSES = 100;
const MAX_NOTE_LENGTH = 1000;
const MAX_MESSAGE_LENGTH = 64 * 1024;

/** Writes the log entries of one exchange, and knows how far they say it has got. An entry counts before its commit. */
export class ExchangeLog {
  submit!: SubmitEntry;
  ack: AckEntry | undefined;
  lastRetry: RetryEntry | undefined;
  lastRetryAt = 0;
  /** The last retry, unless an ack or a status has been logged since. */
  pendingRetry: RetryEntry | undefined;
  /** When the callee was last heard from. An event that is not logged may move this on too. */
  lastHeardAt = 0;
  silent: SilentEntry | undefined;
  /** Whether a message that must not be repeated may have arrived. */
  sending = false;
  statusCount = 0;
  /** The last thing that the callee said while it worked, if the log has it whole. */
  workingMessage: Message | undefined;
  private lastStatusKey: string | undefined;

  constructor(
    private readonly op: string,
    private readonly host: Host,
    private readonly replayer: Replayer,
  ) {}

  /** Takes in the entries that earlier executions wrote. */
  restore(entries: Logged<CallEntry>[]): void {
    for (const { at, entry } of entries) this.apply(entry, at);
  }

  write(entry: CallEntry, outbox?: OutboxChange[], onCommit?: () => void): void {
    this.apply(entry, this.host.clock.now());
    this.replayer.work(() => this.host.append([entry], { outbox }).then(onCommit));
  }

  /** Resolves once the log says that the message may have been sent. */
  writeSending(): Promise<void> {
    return new Promise((resolve) => this.write({ type: 'call', event: 'sending', op: this.op }, [], resolve));
  }

  isNew(status: TaskStatus): boolean {
    return statusKey(status) !== this.lastStatusKey;
  }

  /** Logs a status if it is new, and shows work in progress. `keepMessage` logs a message that may be the answer. */
  writeStatus(status: TaskStatus, keepMessage = false): void {
    const { state, message } = status;
    const key = statusKey(status);
    if (key === this.lastStatusKey || isSettled(state) || state === 'TASK_STATE_SUBMITTED') return;
    if (this.statusCount >= MAX_STATUSES) return;
    const note = message && readParts(message.parts).text.slice(0, MAX_NOTE_LENGTH);
    const kept = keepMessage && message && JSON.stringify(message).length <= MAX_MESSAGE_LENGTH;
    this.write({ type: 'call', event: 'status', op: this.op, state, note, key, ...(kept && { message }) });
  }

  /** Makes the entry for the failure that follows `previous`. */
  retryEntry({ message }: Error, previous: RetryEntry | undefined, wait: (failures: number) => number): RetryEntry {
    const now = this.host.clock.now();
    const attempt = (previous?.attempt ?? 0) + 1;
    const times = { since: previous?.since ?? now, until: now + wait(attempt) };
    return { type: 'call', event: 'retry', op: this.op, attempt, reason: message, ...times };
  }

  /** Logs the result, which finishes the operation. It comes after whatever `first` logs. */
  writeResult(
    outcome: Pick<ResultEntry, 'value' | 'error'>,
    outbox: OutboxChange[],
    first?: () => Promise<void>,
  ): void {
    const append = (): Promise<void> => this.host.append([{ type: 'result', op: this.op, ...outcome }], { outbox });
    this.replayer.work(first ? () => first().then(append) : append);
  }

  private apply(entry: CallEntry, at: number): void {
    switch (entry.event) {
      case 'submit':
        this.submit = entry;
        return;
      case 'sending':
        this.sending = true;
        return;
      case 'retry':
        this.sending = false;
        this.lastRetry = this.pendingRetry = entry;
        this.lastRetryAt = at;
        return;
      case 'silent':
        this.silent = entry;
        this.lastHeardAt = entry.since;
        return;
      case 'ack':
        this.ack = entry;
        break;
      case 'status':
        this.lastStatusKey = entry.key;
        this.statusCount++;
        // Once statuses are no longer logged, the last in the log need not be the callee's last.
        if (entry.note !== undefined) this.workingMessage = entry.message;
        if (this.statusCount >= MAX_STATUSES) this.workingMessage = undefined;
        break;
    }
    this.lastHeardAt = at;
    this.pendingRetry = undefined;
  }
}
